import { checkForServing } from '../../config/consistency.ts';
import type { Loaded } from '../../config/load.ts';
import { describeSettings } from '../../config/reference.ts';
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
