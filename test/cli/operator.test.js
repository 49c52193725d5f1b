import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import t from 'tap';
import { idsIn } from '#src/operations/id-list';
import { parseMoment } from '#src/operations/input';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { cli, serve } from '../rig/process.js';
import { folder, sends, startHost, until } from '../rig/proxy.js';

async function office(t) {
  const host = await startHost(t);
  const dataDir = folder();
  const start = (...more) => serve(t, ['--upstream', host.url, '--data-dir', dataDir, ...more]);
  const run = (...args) => cli([...args, '--data-dir', dataDir]);
  const json = async (...args) => JSON.parse((await run(...args, '--json')).stdout);
  return { host, dataDir, start, run, json };
}

t.test('resolving in bulk takes effect at once under load, and leaves an audit trail', async (t) => {
  const { host, start, run, json, dataDir } = await office(t);
  const proxy = await start();
  const terminal = new Terminal('00012345');
  const advices = [terminal.begin(), terminal.begin(), terminal.begin()];
  for (const advice of advices) {
    host.next(dropResponse);
    await proxy.send(advice());
  }
  let loading = true;
  const codes = new Set();
  const load = Array.from({ length: 4 }, async (_, index) => {
    for (const busy = new Terminal(`busy-${index}`); loading;) codes.add(await proxy.code(busy.begin()()));
  });

  const file = join(dataDir, 'ids.csv');
  writeFileSync(file, (await run('unresolved', 'list', '--csv')).stdout.split('\n').slice(0, 3).join('\r\n'));
  const resolve = [
    'unresolved',
    'resolve',
    '--file',
    file,
    '--processed',
    '--reason',
    'seen in the books',
    '--by',
    'night shift',
  ];
  t.match(await run(...resolve, '--dry-run'), {
    status: 0,
    stdout: /^1 \(00012345 TX000001 42.50 EUR\) would be resolved as processed\n2 /,
  });
  t.equal(await proxy.code(advices[0](1)), 'SUSP');
  t.equal((await run(...resolve)).status, 0);
  t.equal(await proxy.code(advices[0](2)), 'APPR');
  t.match(await run(...resolve, '3', '99999999'), {
    status: 1,
    stdout: /^3 .* is resolved/,
    stderr: /99999999 is not on the worklist.*3 of 4 were left/s,
  });
  loading = false;
  await Promise.all(load);
  t.same([...codes], ['APPR']);

  t.same(
    [await json('unresolved', 'list'), await proxy.metric('unresolved'), await proxy.metric('store_errors_total')],
    [[], 0, 0],
  );
  t.match(await json('find', '--poi', '00012345', '--tx-ref', 'TX000001', '--since', '1h'), {
    length: 1,
    0: {
      retransmissions: 2,
      madeByProxy: true,
      rspn: 'APPR',
      audit: [{ by: 'night shift', reason: 'seen in the books', at: /^20/ }],
    },
  });
  t.match(
    (await run('find', '--poi', '00012345')).stdout,
    /^id +kind .*\n1 .*TX000001.*\n +20.* processed by night shift: seen in the books\n/,
  );
  t.same(await json('find', '--since', '2999-01-01'), []);
});

t.test('on a proxy that was killed, the commands see what was in flight', async (t) => {
  const { host, start, run, json } = await office(t);
  const advice = new Terminal().begin();
  const first = await start();
  const { arrived } = host.stallNext();
  first.send(advice()).catch(() => {});
  await arrived;
  await first.end('SIGKILL');
  t.match(await json('unresolved', 'list'), [{ id: 1, kind: 'unknown' }]);
  for (const [args, stderr] of [
    [['1', '--close'], /1 is unknown, so it must be resolved/],
    [['1'], /expected one of --processed/],
    [['1', '--processed', '--rspn', 'SUSP'], /--rspn: expected one of APPR/],
    [['one', '--processed'], /one is not an id/],
    [['--processed'], /at least one id/],
  ]) {
    t.match(await run('unresolved', 'resolve', ...args, '--reason', 'r'), { status: 1, stderr });
  }
  await run('unresolved', 'resolve', '1', '--not-processed', '--reason', 'r');
  t.same([await (await start()).code(advice(1)), host.calls], ['APPR', 2]);
});

t.test("a terminal's text stays text in a table and in a spreadsheet", async (t) => {
  const { start, run, json } = await office(t);
  const reference = '=1+1;@a,"b"\n\u009b2J';
  await (await start()).send(new Terminal('-2').begin({ reference })());
  t.equal((await json('find'))[0].txRef, reference);
  t.match(parse((await run('find', '--csv')).stdout, { columns: true }), [
    { poi: "'-2", txRef: `'${reference}`, madeByProxy: 'false' },
  ]);
  t.match((await run('find')).stdout, String.raw`"b"\u{a}\u{9b}2J`);
});

t.test('a command on a folder with no store says so, and makes none', async (t) => {
  const { run, dataDir } = await office(t);
  t.match(await run('unresolved', 'list'), { status: 1, stderr: /there is no store in/ });
  t.notOk(existsSync(join(dataDir, 'store.db')));
});

t.test('a file of ids as a back office saves it', async (t) => {
  const ids = (text) => idsIn(text, 'f').map(({ id }) => id);
  for (const text of [
    '7\n12\n',
    '\uFEFF 7 \r\n\r\n12',
    'id,\n7,\n12,',
    'Open items\n\namount;ID;Tx Ref\n4,50;7;"a;\nb"\n;;\n1,00;12;\n',
    'id\ttxRef\r7\t1\r12\t2',
    '"Id",TX_REF,\n"7",1,\n12,2,',
  ]) {
    t.same(ids(text), [7, 12]);
  }
  for (const text of ['7,12', 'ref,amount\n7,12', 'id\n1.2E+3', 'txRef,id\n1,5,7', 'id,id\n1,2', 'id,\n1,2', '7\0'])
    t.throws(() => ids(text), { message: /^f(, line \d)?: / });
});

t.test("U2 a file of another system's ids changes nothing, and a resolution can be undone", async (t) => {
  const { host, start, run, json, dataDir } = await office(t);
  const proxy = await start();
  const terminal = new Terminal();
  host.usually = dropResponse;
  for (const reference of ['000123', 'B']) await proxy.send(terminal.begin({ reference })());
  const file = join(dataDir, 'ids.csv');
  const resolve = (text) => {
    writeFileSync(file, text);
    return run('unresolved', 'resolve', '--file', file, '--processed', '--reason', 'card 4111111111111111');
  };
  t.match(await resolve('ID;Terminal;Total\n1;7;3,20'), { status: 1, stderr: /expected a txRef column/ });
  t.match(await resolve('id,txRef\n1,000123\n2,C'), { status: 1, stderr: /line 3: the txRef of entry 2 is B/ });
  t.match(await resolve('id,txRef\n1,000123\n9,B'), { status: 1, stderr: /line 3: there is no entry 9/ });
  t.equal((await json('unresolved', 'list')).length, 2);

  t.match(await resolve('id,txRef\n1,123\n2,B'), { status: 0, stderr: /2 entries, for 85.00 EUR. Retr.* get APPR/ });
  t.match(await run('unresolved', 'reopen', '2', '--reason', 'wrong day'), {
    status: 0,
    stdout: /^2 .* is reopened. Since it was resolved as processed, nothing was answered or forwarded/,
  });
  t.match(await json('unresolved', 'list'), [
    { id: 2, kind: 'unknown', audit: [{ reason: 'card 411111******1111' }, { action: 'reopen' }] },
  ]);
});

t.test('--since takes only times that can be read one way', async (t) => {
  for (const text of ['2027-01-31', '2027-01-31 00:00', '2027-01-31t01:30:00.000+0130', '2027-01-31T00:00:00Z', '2h']) {
    t.equal(parseMoment(text, Date.UTC(2027, 0, 31, 2)), Date.UTC(2027, 0, 31), text);
  }
  for (const text of ['01/02/2027', '2027-02-31', 'yesterday', '5']) t.equal(parseMoment(text, 0), undefined, text);
});

t.test(
  'through an outage, a sick host, lost responses and kills, every advice is answered or listed, once',
  async (t) => {
    const { host, start, json } = await office(t);
    let proxy = start();
    const terminal = new Terminal();
    const answered = new Set();
    let count = 0;
    /** Each terminal retransmits five times, and then gives up. */
    const trade = (advices) =>
      Promise.all(
        Array.from({ length: advices }, async () => {
          const reference = `R${++count}`;
          const advice = terminal.begin({ reference });
          for (let counter = 0; counter <= 5 && !answered.has(reference); counter++) {
            const target = await proxy;
            if ((await target.code(advice(counter)).catch(() => 'cut')) === 'APPR') answered.add(reference);
          }
        }),
      );
    const kill = (victim) => (proxy = victim.end('SIGKILL').then(() => start()));
    const healthy = host.usually;

    await trade(10);
    await host.down();
    await trade(10);
    await kill(await proxy);
    await host.up();
    host.usually = sends(500, 'sick');
    for (let round = 0; round < 3; round++) await trade(6);
    host.usually = (process) => (host.calls % 3 ? process() : dropResponse(process));
    await kill(await proxy);
    await trade(20);
    const running = await proxy;
    const { calls } = host;
    const trading = trade(40);
    await until(() => host.calls > calls + 5);
    await Promise.all([kill(running), trading]);
    host.usually = healthy;
    await trade(10);

    const listed = await json('unresolved', 'list');
    t.same(new Set(listed.map(({ kind }) => kind)), new Set(['unknown', 'undelivered']));
    t.same(
      [...answered, ...listed.map(({ txRef }) => txRef)].sort(),
      Array.from({ length: count }, (_, index) => `R${index + 1}`).sort(),
    );
    t.equal(host.application.doubles, 0);
  },
);
