import { LEAVES } from '../config/schema.ts';
import { valueAt } from '../config/setting.ts';
import type { Chain, TrailEvent } from '../store/trail/head.ts';
import type { Configuration } from './live-settings.ts';

/** The settings that bear on what is forwarded, whose changes go into the audit trail (U5). The mode has its own records. */
const AUDITED = [
  'protocol',
  'hold',
  'retention',
  'summaryRetention',
  'retransmissionLimit',
  'whenPending',
  'repeatedOriginal',
  'pois',
  'macKeys',
  'nothingToReverse',
  'statusUrl',
  'poll',
  'qospay',
  'store.lease',
  'limits.duplicateCheck',
];
const STORE_KEYS = 'store keys';
/** These may hold a secret, as may the query of any URL. */
const SECRET = ['statusUrl', 'macKeys'];
const MAX_SHOWN = 200;

/** By name, as text. Durations are in milliseconds. */
export function auditedSettings({ settings, routes }: Configuration, fingerprints: string[]): Record<string, string> {
  const values: Record<string, unknown> = {
    [STORE_KEYS]: fingerprints.map((fingerprint) => fingerprint.slice(0, 8)).join(),
    upstream: routes.map(({ upstream }) => upstream.join()).join(' '),
  };
  for (const leaf of LEAVES) {
    const { name, keys } = leaf;
    if (AUDITED.includes(name) || AUDITED.includes(keys[0] ?? '')) values[name] = valueAt(settings, leaf) ?? '';
  }
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  );
}

/** Puts the settings into the head, and gives an event for each that was there with another value. */
export function changeSettings(chain: Chain, settings: Record<string, string>): Omit<TrailEvent, 'user'>[] {
  const known = (chain.head.settings ??= {});
  return Object.entries(settings).flatMap(([setting, text]) => {
    const from = known[setting];
    const isHidden = text.length > MAX_SHOWN || text.includes('?') || (SECRET.includes(setting) && text !== '');
    const to = (known[setting] = isHidden ? `#${chain.digest(text)}` : text);
    if (from === undefined || from === to) return [];
    return setting === STORE_KEYS
      ? { action: 'store_keys', reason: 'a proxy took up other store keys', details: { from, to } }
      : { action: 'setting', reason: `a proxy took up another ${setting}`, details: { setting, from, to } };
  });
}
