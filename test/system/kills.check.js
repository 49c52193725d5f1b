import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { Terminal } from '#src/simulator/terminal';
import { cli, serve } from '../rig/process.js';
import { field, folder, startHost } from '../rig/proxy.js';
import { inParallel } from './stage.js';

const ROUNDS = Number(process.env.KILL_ROUNDS ?? 20);
const TERMINALS = 12;
const LIMIT_MS = 300_000 + ROUNDS * 5000;
t.setTimeout(LIMIT_MS);

t.test(`H3 ${ROUNDS} kills under load forward nothing twice and lose nothing`, { timeout: LIMIT_MS }, async (t) => {
  const host = await startHost(t);
  const store = ['--data-dir', folder()];
  const advices = new Map();
  let onArrival = () => {};
  host.usually = async (process, received) => {
    const sent = process();
    const advice = advices.get(field({ text: received.body.toString() }, 'TxRef'));
    advice.arrivals += 1;
    advice.booking ??= field({ text: sent.body }, 'RcncltnId');
    onArrival();
    if (Math.random() < 0.3) await sleep(Math.random() * 5);
    return sent;
  };

  let running;
  t.teardown(() => running?.());
  // One teardown for all rounds, so that no dead proxy's log is kept.
  const start = () => serve({ teardown: (kill) => (running = kill) }, ['--upstream', host.url, ...store]);
  const wrong = [];
  let retransmissions = 0;
  async function transmit(proxy, advice) {
    if (advice.tries > 0) retransmissions += 1;
    // Counters may repeat (A9), which keeps an advice that meets many kills under the limit.
    const answer = await proxy.send(advice.write(Math.min(advice.tries++, 5))).catch(() => undefined);
    if (!answer) return undefined;
    const isRight =
      answer.code === 'APPR'
        ? field(answer, 'RcncltnId') === advice.booking
        : answer.code === 'SUSP' && !advice.approved;
    if (!isRight) wrong.push(`${advice.reference}: ${answer.text}`);
    advice.approved ||= answer.code === 'APPR';
    return answer.code;
  }

  const again = [];
  const terminals = Array.from({ length: TERMINALS }, (_, index) => new Terminal(`POI-${index}`));
  function begin(terminal) {
    const reference = `K${advices.size}`;
    const kind = ['completion', 'reversal', 'cancellation'][advices.size % 3];
    advices.set(reference, { reference, write: terminal.begin({ kind, reference }), tries: 0, arrivals: 0 });
    return advices.get(reference);
  }

  const startedAt = performance.now();
  for (let round = 1; round <= ROUNDS; round += 1) {
    const proxy = await start();
    let alive = true;
    const due = again.splice(0);
    const load = terminals.map(async (terminal) => {
      while (alive) {
        const advice = due.pop() ?? begin(terminal);
        // Some replies are taken as lost on the way, so that stored responses are asked for after the kill too.
        if (!(await transmit(proxy, advice)) || Math.random() < 0.2) again.push(advice);
      }
    });
    // Most kills fall in full flow, and one in five among the first writes after a start.
    let awaited = 1 + Math.floor(Math.random() * 40);
    if (round % 5 !== 0) await new Promise((resolve) => (onArrival = () => --awaited === 0 && resolve()));
    await sleep(Math.random() * (round % 5 === 0 ? 60 : 8));
    alive = false;
    t.equal(await proxy.end('SIGKILL'), null, `round ${round} ended by the kill`);
    await Promise.all(load);
    again.push(...due);
  }
  const roundMs = Math.round((performance.now() - startedAt) / ROUNDS);

  const proxy = await start();
  const worklist = JSON.parse((await cli(['unresolved', 'list', '--json', ...store])).stdout);
  const listed = new Set(worklist.filter(({ kind }) => kind === 'unknown').map(({ txRef }) => txRef));
  const lost = [];
  await inParallel(advices.values(), TERMINALS, async (advice) => {
    const code = await transmit(proxy, advice);
    if (code !== 'APPR' && !listed.has(advice.reference)) lost.push(advice.reference);
  });
  t.equal(await proxy.end('SIGTERM'), 0);

  const all = [...advices.values()];
  const doubled = all.filter(({ arrivals }) => arrivals > 1).map(({ reference }) => reference);
  const cutOff = all.filter(({ arrivals, reference }) => arrivals > 0 && listed.has(reference)).length;
  t.same(doubled, [], 'no advice reached the host twice');
  t.same(lost, [], 'each advice is answered or on the worklist');
  t.same(wrong, [], "each reply was the host's own for that advice, or SUSP before any approval");
  t.ok(cutOff > 0, 'some kills fell between sending and storing the response');
  t.equal((await cli(['check', '--upstream', host.url, ...store])).status, 0, 'the store is whole');
  t.comment(
    `${ROUNDS} kills at ${roundMs} ms a round: ${all.length} advices, ${retransmissions} retransmissions, ` +
      `${listed.size} listed as unknown (the host has ${cutOff}), ${doubled.length} forwarded twice, ${lost.length} lost`,
  );
});
