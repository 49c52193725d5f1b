import type { Settings } from '../config/schema.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { NexoProtocol, type NexoSettings } from '../protocols/nexo/protocol.ts';
import type { Protocol } from '../protocols/protocol.ts';
import type { Clock } from '../runtime/clock.ts';
import type { LiveSettings } from './live-settings.ts';

/** A protocol with its settings. */
export interface ConfiguredProtocol {
  protocol: Protocol;
  reload: (settings: Settings, live: LiveSettings) => void;
}

export async function protocolFor(
  settings: Settings,
  live: LiveSettings,
  clock: Clock,
  monitor: Monitor,
): Promise<ConfiguredProtocol> {
  if (settings.protocol === 'qospay') {
    const { QospayProtocol } = await import('../protocols/qospay/protocol.ts');
    return { protocol: new QospayProtocol(settings.qospay), reload: () => undefined };
  }
  const protocol = new NexoProtocol(nexoSettingsOf(settings, live), clock, monitor);
  return { protocol, reload: (...changed) => void (protocol.settings = nexoSettingsOf(...changed)) };
}

function nexoSettingsOf(
  { hold, mode, nothingToReverse, statusUrl }: Settings,
  { macKeys, forPoi }: LiveSettings,
): NexoSettings {
  // Observe mode changes no answer (R1).
  return {
    holdMs: hold,
    nothingToReverse: mode === 'observe' ? undefined : nothingToReverse,
    statusUrl,
    macKeys,
    forPoi,
  };
}
