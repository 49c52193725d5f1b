import { Document } from 'yaml';
import { checkForServing } from '../../config/consistency.ts';
import type { Loaded } from '../../config/load.ts';
import { LEAVES } from '../../config/schema.ts';
import { locationOf } from '../../operations/books.ts';
import { liveSettingsOf } from '../../proxy/live-settings.ts';
import { systemClock } from '../../runtime/clock.ts';
import { inspect, openerOf } from '../../store/open.ts';

export async function check(loaded: Loaded): Promise<void> {
  process.stdout.write(describeSettings(loaded));
  const { settings } = loaded;
  const opener = await openerOf(locationOf(settings), systemClock);
  const hasRetiredKeys = settings.protocol === 'qospay';
  console.log(`# store: ${await inspect(opener, settings.mode === 'observe', settings.retention, { hasRetiredKeys })}`);
  liveSettingsOf({ settings, routes: checkForServing(settings) });
}

/** The settings in force, as YAML, with secrets hidden. */
export function describeSettings(loaded: Loaded): string {
  const document = new Document({}, { schema: 'failsafe' });
  for (const leaf of LEAVES) {
    const shown = loaded.given(leaf) ?? leaf.fallback;
    if (shown !== undefined)
      document.setIn(leaf.keys, leaf.secret && typeof shown === 'string' ? withoutSecrets(shown) : shown);
  }
  return document.toString({ lineWidth: 0 });
}

function withoutSecrets(url: string): string {
  // In pairs of names and values, or with an @ after an option, the password could be anywhere.
  if (!/^\w+:\/\//.test(url.trim()) || /[?&].*@/s.test(url)) return '***';
  return url.replace(/\/\/.*@/s, '//***@').replace(/([?&][^=&]*=)(?!\{\w+\}(?:&|$))[^&]*/g, '$1***');
}
