import t from 'tap';
import { ManualClock } from '../rig/clock.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { folder } from '../rig/proxy.js';
import { runStoreSuite } from './suite.js';

t.test('SQLite', async (t) => {
  runStoreSuite(t, () => ({ location: { dataDir: folder() }, clock: new ManualClock() }));
});

t.test('PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  runStoreSuite(t, async () => {
    const { url, keyFile, manualClock } = await server.database();
    return { location: { url, keyFile }, clock: await manualClock() };
  });
});
