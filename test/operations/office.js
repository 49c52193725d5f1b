import { openBooks } from '#src/operations/books';
import { reconcile } from '#src/operations/reconcile/reconcile';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { HOUR, MINUTE } from '../rig/clock.js';
import { all } from '../rig/operator.js';
import { needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { rig, until } from '../rig/proxy.js';

export const ALICE = { actor: { user: 'alice' }, reason: 'the journal' };

/** Runs `define(t, office)` for each store. `office` starts a proxy, and opens its books. */
export function onBothStores(t, define) {
  t.test('SQLite', async (t) => define(t, async (t, settings, parts) => officeOf(t, await rig(t, settings, parts))));
  t.test('PostgreSQL', needsPostgres, async (t) => {
    const server = await postgresFor(t);
    define(t, async (t, settings, parts) => {
      const database = await server.database();
      const clock = await database.manualClock();
      const proxy = await whenOpen(rig(t, { ...database.flags, ...settings }, { clock, ...parts }));
      return { ...(await officeOf(t, proxy)), sql: database.sql };
    });
  });
}

export async function officeOf(t, proxy) {
  const { clock, host } = proxy;
  const books = await openBooks(proxy.settings, clock);
  t.teardown(() => books.close());
  const terminal = new Terminal('00012003', clock.wallMs);
  const startMs = clock.wallMs();
  let witnessed = 0;
  const idle = () =>
    until(async () => (await all(books.search.entries({}))).flat().every(({ state }) => state !== 'sent'));
  const send = async (reference, { mishap, from = terminal, ...options } = {}) => {
    const advice = from.begin({ reference, ...options });
    if (mishap) host.next(mishap);
    await proxy.send(advice());
    await idle();
    return advice;
  };
  return {
    ...proxy,
    books,
    startMs,
    idle,
    answered: send,
    unknown: (reference, options) => send(reference, { ...options, mishap: dropResponse }),
    /** Lets more than `hold` pass, and has the host approve some sales, a second apart. Gives their rows. */
    async witnesses(count, options) {
      clock.advance(5 * MINUTE);
      const references = Array.from({ length: count }, () => `W${++witnessed}`);
      for (const reference of references) {
        await send(reference, { amount: '1.00', ...options });
        clock.advance(1000);
      }
      return references.map((reference) => `${reference},1.00`);
    },
    /** Lets an hour pass, and gives the time from the start until then. */
    wholeTime() {
      clock.advance(HOUR);
      return { sinceMs: startMs, untilMs: clock.wallMs() };
    },
    /** Each row is `txRef,amount`, and then perhaps a type. The options are those of the layout and the others together. */
    async compare(rows, { sinceMs, untilMs, expectRows, expectTotal, ...layout } = {}) {
      const options = { sinceMs, untilMs, expectRows, expectTotal, layout };
      const text =
        typeof rows === 'string' ? rows : `poi,txRef,amount,type\n${rows.map((row) => `12003,${row}\n`).join('')}`;
      const result = await reconcile(books, { name: 'eod.csv', chunks: [Buffer.from(text)] }, options);
      t.teardown(() => result.close());
      const findings = await all(result.findings(books));
      return Object.assign(result, {
        all: findings,
        brief: findings.map(({ finding, txRef }) => `${finding} ${txRef}`),
      });
    },
  };
}
