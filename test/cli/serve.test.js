import t from 'tap';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { cli, serve } from '../rig/process.js';
import { field, folder, startHost, until } from '../rig/proxy.js';

async function stage(t) {
  const host = await startHost(t);
  return { host, terminal: new Terminal(), args: ['--upstream', host.url, '--data-dir', folder()] };
}

t.test('H3 killed between sending and the response, the proxy still forwards nothing twice', async (t) => {
  const { host, terminal, args } = await stage(t);
  const [answered, inFlight] = [terminal.begin(), terminal.begin()];
  const first = await serve(t, args);
  await first.send(answered());
  const { arrived, release } = host.stallNext();
  const cut = first.send(inFlight()).catch(() => 'cut');
  await arrived;
  await first.end('SIGKILL');
  release();
  t.equal(await cut, 'cut');

  const second = await serve(t, [...args, '--hold', '1ms']);
  t.equal(await second.code(inFlight(1)), 'SUSP');
  t.equal(field(await second.send(answered(1)), 'RcncltnId'), '1');
  t.equal(host.calls, 2);
  t.equal(await second.metric('unresolved'), 1);
});

t.test('H13 on SIGTERM an advice in flight is finished and stored, and the exit status is 0', async (t) => {
  const { host, terminal, args } = await stage(t);
  const advice = terminal.begin();
  const first = await serve(t, args);
  const { arrived, release } = host.stallNext();
  const reply = first.send(advice(), { headers: { Connection: 'keep-alive' } });
  await arrived;
  const status = first.end('SIGTERM');
  await until(() => first.lines.some(({ msg }) => msg === 'draining'));
  t.equal((await post(`${first.adminUrl}/readyz`, '', { method: 'GET' })).status, 503);
  release();
  t.match(await reply, { code: 'APPR', headers: { connection: 'close' } });
  t.equal(await status, 0);

  const second = await serve(t, args);
  t.same([await second.code(advice(1)), host.calls], ['APPR', 1]);
  await second.end('SIGINT');
  t.match(
    second.lines.find(({ decision }) => decision),
    { level: 'info', message: 'completion_advice', decision: 'replayed', poi: 'POI-0001' },
  );
});

t.test('a start that cannot work says why', async (t) => {
  const { host, args } = await stage(t);
  t.match(await cli(['serve']), { status: 1, stderr: /upstream: expected/ });
  t.match(await cli(['serve', ...args, '--admin', '127.0.0.1:0', '--listen', host.url]), {
    status: 1,
    stderr: /listen: .*EADDRINUSE/,
  });
  t.match(await cli(['serve', ...args, '--hlod', '1s']), { status: 1, stderr: /unknown option '--hlod'/ });
});

t.test('a flag that is given twice, or has lost its value, is refused by every command', async (t) => {
  const { args } = await stage(t);
  for (const [line, stderr] of [
    [['check', '--mode', 'observe', '--mode=enforce'], /--mode: given twice/],
    [['find', '--poi', '1', '--poi', '2'], /--poi: given twice/],
    [['unresolved', 'list', '--kind', 'unknown', '--kind', 'doubled'], /--kind: given twice/],
    [['find', '--poi', ''], /--poi: expected a value/],
    [['unresolved', 'resolve', '1', '--processed', '--reason', '--dry-run'], /--reason: expected a value/],
    [['check', '--mode='], /mode: empty in --mode/],
  ]) {
    t.match(await cli([...line, ...args]), { status: 1, stderr });
  }
  t.match(await cli(['check', ...args], { env: { NEXO_ONCE_CONFIG: '' } }), { status: 1, stderr: /CONFIG: empty/ });
  t.match(await cli(['check', ...args, ...args]), { status: 0 }, 'the same value twice is no conflict');
});

t.test('check prints the settings in force, and makes no store', async (t) => {
  const { args } = await stage(t);
  const checked = await cli(['check', ...args], { env: { NEXO_ONCE_HOLD: '90s' } });
  t.match(checked, { status: 0, stdout: /^hold: 90s\nretention: 48h$.*^# store: none yet/ms });
});

t.test('the demo tells its story', async (t) => {
  const { status, stdout } = await cli(['demo', '--once']);
  t.equal(status, 0);
  t.match(stdout, /SUSP.*replayed.*DPMG.*IMSG.*restarts.*replayed.*delivers.*booked 4 advices, 0 of them twice/s);
});
