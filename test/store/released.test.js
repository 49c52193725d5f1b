import { copyFileSync, existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { withBooks } from '#src/operations/books';
import { MIGRATIONS } from '#src/store/sqlite/schema';
import { HOUR } from '../rig/clock.js';
import { withDeliveries } from '../rig/delivery.js';
import { operator } from '../rig/operator.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { folder, rig, until } from '../rig/proxy.js';
import { fixtureFlags } from './released/fixture.js';

const RELEASED = fileURLToPath(new URL('released', import.meta.url));

async function opensWhole(t, fixture, name, flags, clock) {
  const { probes, kept, summaries } = JSON.parse(readFileSync(join(fixture, `${name}.json`), 'utf8'));
  const proxy = await rig(t, { ...fixtureFlags(fixture), delivery: 'manual', ...flags }, { clock });
  await until(async () => (await proxy.metric('degraded')) === 0);
  t.equal(await proxy.metric('store_forgot'), 0);
  proxy.clock.advance(HOUR);
  t.match(await operator(proxy).find(), { ...summaries, length: summaries.length });
  if (kept) {
    const { deliver, host } = await withDeliveries(t, { ...proxy });
    await deliver('kept');
    t.same(
      host.received.map(({ body }) => String(body)),
      [kept],
    );
  }
  for (const { protocol = 'nexo', body, pattern, ...options } of probes) {
    if (protocol !== proxy.settings.protocol) await proxy.restart({ protocol, delivery: 'off' });
    t.match((await proxy.send(body, options)).text, new RegExp(pattern));
  }
  t.equal(proxy.host.calls, kept ? 1 : 0);
  const listed = await operator(proxy).kinds();
  const resolved = await operator(proxy).resolve('processed');
  t.ok((await operator(proxy).kinds()).length < listed.length, 'an entry that was read can be written');
  for (const { id } of resolved) await operator(proxy).reopen(id);
  t.same(await operator(proxy).kinds(), listed);
  await withBooks(proxy.settings, async ({ store }) => t.equal(await store.backend.nextInSequence('COL'), 2));
}

t.ok(
  existsSync(join(RELEASED, `format-${MIGRATIONS.length}`)),
  "this build's format has a fixture; released/record.js makes one",
);

for (const format of readdirSync(RELEASED).filter((name) => name.startsWith('format-'))) {
  const fixture = join(RELEASED, format);
  t.test(`a SQLite store of ${format} opens whole`, async (t) => {
    const dataDir = folder();
    copyFileSync(join(fixture, 'store.db'), join(dataDir, 'store.db'));
    await opensWhole(t, fixture, 'sqlite', { dataDir });
  });

  t.test(`a PostgreSQL store of ${format} opens whole`, needsPostgres, async (t) => {
    const database = await (await postgresFor(t)).database();
    await database.sql(readFileSync(join(fixture, 'postgres.sql'), 'utf8'));
    await opensWhole(t, fixture, 'postgres', { 'store.url': database.url }, await database.manualClock());
  });
}
