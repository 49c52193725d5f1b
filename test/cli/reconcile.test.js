import { hash } from 'node:crypto';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import t from 'tap';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { makeBigStore } from '../bench/big-store.js';
import { ManualClock, HOUR, MINUTE } from '../rig/clock.js';
import { cli, serve } from '../rig/process.js';
import { folder, rig, startHost } from '../rig/proxy.js';

t.test('a day is closed with nobody watching', async (t) => {
  const clock = new ManualClock(Date.now() - 2 * HOUR);
  const since = new Date(clock.wallMs()).toISOString();
  const proxy = await rig(t, {}, { clock });
  const run = (args, input) => cli([...args, '--data-dir', proxy.flags.dataDir], { input });
  const rows = ['H|ACME'];
  for (const [reference, amount, mishap] of [
    ['1', '1.00'],
    ['2', '12.50', dropResponse],
    ['3', '7.00', dropRequest],
    ['4', '1.00'],
  ]) {
    if (mishap) proxy.host.next(mishap);
    await proxy.send(proxy.terminal.begin({ reference, amount })());
    clock.advance(5 * MINUTE);
    if (mishap !== dropRequest) rows.push(`D|POI-0001|${reference}|${amount}|OK`);
  }
  const file = [...rows, 'D|POI-0001|5|3.00|KO', 'T|3|14.50'].join('\r\n');
  const layout = ['--columns', 'poi=#2,txRef=#3,amount=#4', '--where', '#1=D', '--where', '#5=OK'];
  const reconcile = (...more) => run(['reconcile', '-', ...layout, '--since', since, '--until', '1m', ...more], file);
  const summary = async (...more) => JSON.parse((await reconcile('--summary', '--json', ...more)).stdout);
  const apply = ['--apply', '--reason', 'nightly'];
  const last = (job) => proxy.metric(`last_${job}_timestamp_seconds`);
  const shown = async (job) => (clock.advance(MINUTE), last(job));

  t.match(await reconcile(), {
    status: 0,
    stdout: /absent.*separator: "\|".*Still open, of any day: 2 entries.*19.50 EUR/s,
  });
  t.equal((await reconcile('--exit-code')).status, 3);
  t.notMatch((await reconcile('--summary')).stdout, 'POI-0001');
  t.match(await reconcile(...apply, '--exit-code', '--expect-rows', '4'), {
    status: 1,
    stderr: /--expect-rows: .* 3 bookings/,
  });
  t.match(await reconcile(...apply, '--expect-total', '14.51'), { status: 1, stderr: /--expect-total: .* 14.50/ });
  t.match(await summary(), {
    rows: 3,
    passedOver: { leftOut: 3 },
    run: null,
    applied: null,
    open: { count: 2 },
    needsPerson: true,
  });
  t.same([await shown('reconciliation'), await last('backup')], [0, 0]);
  t.match(
    (await run(['reconcile', '-', '--since', since, '--until', '1m'], 'poi,txRef,amount\n')).stdout,
    /^The file does not fit/,
  );

  t.match(await summary(...apply, '--only', 'booked'), {
    applied: { booked: 1, absent: 0 },
    open: { unknown: { count: 1 } },
  });
  t.ok(Math.abs((await shown('reconciliation')) - Date.now() / 1000) < 600);
  const { run: id, ...applied } = await summary(...apply, '--expect-rows', '3', '--expect-total', '14.50');
  t.match(applied, { applied: { absent: 1 }, open: { undelivered: { amounts: { EUR: '7.00' } } }, needsPerson: true });
  const [{ entry }] = JSON.parse((await run(['audit', '--run', `${id}`, '--json'])).stdout).slice(1);
  const reopen = (...more) => run(['unresolved', 'reopen', '--run', `${id}`, '--reason', 'wrong file', ...more]);
  t.match(await reopen('--dry-run'), {
    status: 0,
    stderr: /is the reconciliation of .*: nightly/,
    stdout: /would be reopened/,
  });
  t.match(await reopen(`${entry}`), { status: 1, stderr: /--run: expected no ids/ });
  t.match(await reopen(), { status: 0, stdout: /7.00 EUR\) is reopened/ });
  t.match(await reopen(), { status: 1, stderr: /no resolution left to undo/ });

  await run(['unresolved', 'resolve', `${entry}`, '--processed', '--reason', 'keyed in']);
  rows.splice(3, 0, 'D|POI-0001|3|7.00|OK', 'D|POI-0001|no-advice|9.00|OK');
  const config = join(folder(), 'settings.yaml');
  writeFileSync(
    config,
    'reconcile:\n  columns: poi=#2,txRef=#3,amount=#4\n  where: "#1=D"\n  headerRow: 0\n  separator: "|"\n',
  );
  const closed = await run(
    ['reconcile', '-', '--config', config, '--since', since, '--until', '1m', '--exit-code'],
    rows.join('\n'),
  );
  t.match(closed, { status: 0, stdout: /Still open, of any day: nothing.\n$/ });

  const place = folder();
  const backup = (...more) => run(['backup', join(place, 'b.db'), ...more]);
  await backup('--copy-later');
  t.match(await backup('--copied', 'ab'), { status: 1, stderr: /the copy differs/ });
  t.equal(await shown('backup'), 0);
  const hashOf = (path) => hash('sha256', readFileSync(path));
  t.match(await run(['backup', config, '--copied', hashOf(config)]), { status: 1 }, 'it deletes nothing but a backup');
  t.equal((await backup('--copied', hashOf(join(place, 'b.db')))).status, 0);
  t.same(readdirSync(place), []);
  t.ok(Math.abs((await shown('backup')) - Date.now() / 1000) < 600);
});

t.test('U6 a run of any size is applied and undone while advices pass', async (t) => {
  const dataDir = folder();
  await makeBigStore(dataDir, 11_000);
  const database = new Database(join(dataDir, 'store.db'));
  database.exec("UPDATE entries SET state = 'unknown', listed = 1, code = NULL");
  const rows = database.prepare("SELECT poi || ',' || tx_ref || ',' || amount FROM entries").pluck().all();
  database.close();
  const host = await startHost(t);
  const proxy = await serve(t, ['--upstream', host.url, '--data-dir', dataDir]);
  const terminal = new Terminal('live');
  const codes = new Set();
  async function amidAdvices(args, input) {
    let result;
    void cli([...args, '--reason', 'incident', '--data-dir', dataDir], { input }).then((it) => (result = it));
    while (!result) codes.add(await proxy.code(terminal.begin()()));
    return result;
  }
  const { stdout } = await amidAdvices(
    ['reconcile', '-', '--apply', '--summary', '--json'],
    `poi,txRef,amount\n${rows.join('\n')}\n`,
  );
  t.match(JSON.parse(stdout), { applied: { booked: 11_000 }, open: { count: 0 } });
  t.equal((await amidAdvices(['unresolved', 'reopen', '--run', `${JSON.parse(stdout).run}`])).status, 0);
  t.equal(JSON.parse((await cli(['report', '--json', '--data-dir', dataDir])).stdout).open.unknown.count, 11_000);
  t.same([...codes], ['APPR']);
  t.equal((await cli(['audit', '--verify', '--data-dir', dataDir])).status, 0);
});
