import t from 'tap';
import { needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { rig } from '../rig/proxy.js';
import { runScenarios } from '../rig/scenarios.js';

t.test('R2 the scenario tables, on PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  runScenarios(t, async (t, settings) => {
    const database = await server.database();
    return whenOpen(rig(t, { ...settings, ...database.flags }, { clock: await database.manualClock() }));
  });
});
