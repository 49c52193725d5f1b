import t from 'tap';
import { createLog } from '#src/monitoring/log';
import { Terminal } from '#src/simulator/terminal';
import { serve } from '../rig/process.js';
import { folder, startHost, until } from '../rig/proxy.js';
import { dialFrames, textOf } from '../rig/wire.js';

function logTo(takes = () => true) {
  const lines = [];
  return { lines, log: createLog('info', { write: (line, most) => takes(most) && lines.push(JSON.parse(line)) > 0 }) };
}

const times = (count, work) => Array.from({ length: count }, (_, index) => work(index));

t.test('a flood of one cause is summarised, and hides no other cause', async (t) => {
  const { log, lines } = logTo();
  times(1000, (peer) => log.warn({ peer, cause: 'too long' }, 'refused'));
  log.warn({ cause: 'too slow' }, 'refused');
  t.equal(lines.length, 101);
  t.same(log.dropped, { backlog: 0, flood: 900 });
  t.match(await until(() => lines[101]), { level: 'warn', of: 'refused', cause: 'too long', lines: 900 });
  log.warn({ cause: 'too long' }, 'refused');
  t.equal(lines.length, 103, 'then it is heard again');
});

t.test('U1 no line that may be the only record of an advice is summarised', async (t) => {
  const { log, lines } = logTo();
  times(1000, (txRef) => log.warn({ txRef, cause: 'ENOSPC' }, 'this advice is noted only in memory'));
  times(1000, () => log.warn({ message: 'completion_advice', decision: 'invalid', txRef: null }, 'invalid'));
  times(1000, (record) => log.info({ record, action: 'processed' }, 'audit'));
  t.equal(lines.length, 3000);
});

t.test('U1 such lines have room when others are dropped, and the log says how many those were', async (t) => {
  const { log, lines } = logTo((most) => most > 5_000_000);
  times(3, () => log.warn({ message: 'authorisation', txRef: '1' }, 'unavailable'));
  log.warn({ message: 'completion_advice', txRef: '2' }, 'unavailable');
  await until(() => lines.length === 2);
  t.match(lines, [{ txRef: '2' }, { lines: 3, msg: /dropped/ }]);
});

t.test("while the log's reader stalls, messages pass, and each line is written or counted", async (t) => {
  const host = await startHost(t, undefined, { url: 'tcp://127.0.0.1:0' });
  const places = ['--listen', 'tcp://127.0.0.1:0', '--upstream', host.url, '--data-dir', folder()];
  const proxy = await serve(t, [...places, '--log-level', 'debug']);
  proxy.child.stdout.pause();
  const dropped = () => proxy.metric('dropped_log_lines_total');
  const terminal = new Terminal('P'.repeat(35));
  const line = await dialFrames(t, proxy.url);
  for (let sent = 500; (await dropped()) === 0; sent += 500) {
    line.send(...times(500, () => terminal.begin({ kind: 'authorisation' })()));
    await line.has(sent);
  }
  const codes = line.frames.map((frame) => textOf('Rspn', frame));
  t.same([...new Set(codes)], ['APPR']);
  const lost = await dropped();
  proxy.child.stdout.resume();
  t.equal(await proxy.end('SIGTERM'), 0);
  const written = proxy.lines.filter(({ msg }) => ['forwarded', 'draining', 'stopped'].includes(msg)).length;
  const reported = proxy.lines.reduce((sum, { lines = 0 }) => sum + lines, 0);
  t.ok(reported >= lost);
  t.equal(written + reported, codes.length + 2);
});
