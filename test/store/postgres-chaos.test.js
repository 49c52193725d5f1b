import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { Terminal } from '#src/simulator/terminal';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { serve } from '../rig/process.js';
import { startHost, until } from '../rig/proxy.js';

const TERMINALS = 24;
const PATIENCE_MS = 1500;
const MAX_RETRANSMISSIONS = 60;

t.test('R2 three replicas are killed and paused, and their database crashes', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  const { args, sql } = await (await server.database()).init();
  const host = await startHost(t);
  const booked = new Map();
  host.usually = async (process, { body }) => {
    const [, reference] = /<TxRef>(.*?)</.exec(body);
    booked.set(reference, (booked.get(reference) ?? 0) + 1);
    await sleep(randomInt(40));
    return process();
  };
  const flags = ['--upstream', host.url, '--store-lease', '3s', '--retransmission-limit', '99', ...args];
  const replicas = await Promise.all([0, 1, 2].map(() => serve(t, flags)));

  const send = (message) =>
    replicas[randomInt(3)].code(message, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => 'silence');
  const approved = new Set();
  const begun = [];
  const codes = new Set();
  let isOver = false;
  async function runTerminal(terminal) {
    while (!isOver) {
      const reference = `R${begun.length}`;
      begun.push(reference);
      const advice = terminal.begin({ reference });
      // An original that comes after its own retransmission is forwarded too (A2), so each transmission has a counter.
      for (let counter = 1; counter <= MAX_RETRANSMISSIONS && !approved.has(reference); counter += 2) {
        const got = await Promise.all([send(advice(counter)), send(advice(counter + 1))]);
        for (const code of got) codes.add(code);
        if (got.includes('APPR')) approved.add(reference);
        else if (got.includes('SUSP') && counter > 4) break;
        else await sleep(100);
      }
    }
  }
  const load = Promise.all(Array.from({ length: TERMINALS }, (_, index) => runTerminal(new Terminal(`POI-${index}`))));

  const progress = (goal = approved.size + 100) => until(() => sleep(20).then(() => approved.size >= goal));
  const leases = async () => (await sql('SELECT FROM replicas WHERE leased_until > now()')).length;
  const awaitLeases = (count) => until(() => sleep(50).then(async () => (await leases()) === count));
  try {
    for (const index of [0, 1, 2]) {
      await progress();
      await replicas[index].end('SIGKILL');
      replicas[index] = await serve(t, flags);
      await progress();
      await awaitLeases(3);

      const paused = replicas[(index + 1) % 3];
      paused.child.kill('SIGSTOP');
      await until(() => sleep(50).then(async () => (await leases()) <= 2));
      await progress(approved.size + 60);
      paused.child.kill('SIGCONT');
      await awaitLeases(3);

      await progress();
      await server.crash();
      await server.start();
      await awaitLeases(3);
    }
    await progress();
  } finally {
    isOver = true;
    await load;
  }
  await until(async () => (await sql("SELECT FROM entries WHERE state = 'sent'")).length === 0);

  const rows = await sql("SELECT tx_ref, state, listed FROM entries WHERE state = 'answered' OR listed <> 0");
  const accounted = new Set(rows.map((row) => row.tx_ref));
  const mayBeBooked = new Set(rows.filter(({ state }) => /answered|unknown/.test(state)).map((row) => row.tx_ref));
  t.comment(`${begun.length} advices, ${approved.size} approved, ${rows.filter((row) => row.listed).length} listed`);
  const none = (title, references) => t.same(references, [], title);
  none(
    'no advice reached the host twice',
    [...booked].filter(([, calls]) => calls > 1),
  );
  none(
    'each approval came from the host',
    [...approved].filter((reference) => !booked.has(reference)),
  );
  none(
    'each advice is answered or listed',
    begun.filter((reference) => !accounted.has(reference)),
  );
  none(
    'none that the host has is forgotten',
    [...booked.keys()].filter((reference) => !mayBeBooked.has(reference)),
  );
  t.ok(codes.has('SUSP') && codes.has('503') && codes.has('silence'), 'the faults were felt');
  t.same(
    replicas.map(({ child }) => child.exitCode),
    [null, null, null],
  );
});
