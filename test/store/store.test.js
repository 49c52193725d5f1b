import t from 'tap';
import { claim } from '#src/ledger/transitions';
import { Store } from '#src/store/store';
import { HOUR, ManualClock, SECOND } from '../rig/clock.js';
import { folder, until } from '../rig/proxy.js';
import { gate } from '../rig/route.js';
import { openStore } from './suite.js';

const SILENT = { log: { info() {}, error() {} }, committed() {}, count() {} };

t.test('H3 a claim that was reported as failed is not made again when its slow commit turns out stale', async (t) => {
  const clock = new ManualClock();
  const other = await openStore(t, { dataDir: folder() }, clock);
  const { backend, keysOf, arrival } = other;
  await other.claim('a');

  const store = new Store(backend, clock, SILENT);
  const [begun, disk] = [gate(), gate()];
  const commit = backend.commit.bind(backend);
  backend.commit = (batch) => {
    backend.commit = commit;
    begun.open();
    return disk.then(() => commit(batch));
  };
  const claiming = store.update(keysOf('a'), (match) => claim(match, arrival('a'), HOUR));
  await begun;
  await other.answer('a');
  clock.advance(5 * SECOND);
  await t.rejects(claiming, /taking more than 5 seconds/);
  disk.open();

  // Nobody would send a second entry, or take it back.
  const states = () => store.update(keysOf('a'), ({ entries }) => entries.map(({ state }) => state));
  t.same(await until(() => states().catch(() => false)), ['answered']);
});
