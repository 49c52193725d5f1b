import Database from 'better-sqlite3';
import t from 'tap';
import { MINUTE } from '../../rig/clock.js';
import { rig, sends, until } from '../../rig/proxy.js';

const authorisation = (terminal) => terminal.begin({ kind: 'authorisation' });

t.test("D1 requests are compared by header and body's bytes, not by trailer", async (t) => {
  const { terminal, code, host } = await rig(t);
  const request = authorisation(terminal)();
  await code(request);
  t.equal(await code(request.replace('</AuthstnReq>', '$&<SctyTrlr/>')), 'DPMG');
  t.equal(await code(request.replace('<CreDtTm>', '<ReTrnsmssnCntr>000</ReTrnsmssnCntr>$&')), 'DPMG');
  for (const [from, to] of [
    ['<Envt>', '<Envt> '],
    ['42.50', '42.51'],
    ['<XchgId>1', '<XchgId>2'],
    ['<CreDtTm>', '<ReTrnsmssnCntr>1</ReTrnsmssnCntr>$&'],
  ]) {
    t.equal(await code(request.replace(from, to)), 'APPR');
  }
  t.equal(host.calls, 5);
});

t.test('D1 cancellation and reconciliation requests are checked too', async (t) => {
  const { terminal, code } = await rig(t);
  for (const name of ['CxlReq', 'RcncltnReq']) {
    const request = authorisation(terminal)().replaceAll('AuthstnReq', name);
    t.same([await code(request), await code(request)], ['APPR', 'DPMG']);
  }
});

t.test('D3 I2 what is not covered, or cannot be read, passes untouched each time', async (t) => {
  const { terminal, send, host } = await rig(t);
  const request = authorisation(terminal)();
  host.usually = () => ({ status: 200, headers: {}, body: 'from the host' });
  for (const message of [
    request.replaceAll('AuthstnReq', 'DgnstcReq'),
    request.replaceAll('AccptrAuthstnReq', 'StsRpt'),
    request.replaceAll('AuthstnReq', 'BtchTrf'),
    request.replace(/<CreDtTm>.*<\/CreDtTm>/, ''),
    request.replace('</Hdr>', '</Hd>'),
    request.replace('<Document', '<!DOCTYPE a><Document'),
    request.replace('<Envt>', `<Envt>${' '.repeat(2 ** 21)}`),
    Buffer.from(`\uFEFF${request}`, 'utf16le'),
    JSON.stringify({ message: terminal.begin()() }),
    '',
  ]) {
    const before = host.calls;
    for (const _ of [1, 2]) t.equal((await send(message)).text, 'from the host');
    t.equal(host.calls - before, 2);
    t.ok(host.received.at(-1).body.equals(Buffer.from(message)));
  }
});

t.test('D4 a mark counts at once, and reaches the disk with nothing else to carry it', async (t) => {
  const { terminal, code, stall, sql } = await rig(t);
  const request = authorisation(terminal)();
  const first = await stall(request);
  t.equal(await code(request), 'DPMG');
  await until(() => sql('SELECT * FROM request_marks').length === 1);
  t.equal(await first.finish(), 'APPR');
});

t.test('D4 no request waits for a store that cannot be written', async (t) => {
  const { terminal, code, storeFile, host } = await rig(t);
  const blocker = new Database(storeFile);
  blocker.exec('BEGIN IMMEDIATE');
  const advice = code(terminal.begin()());
  const request = authorisation(terminal)();
  t.same([await code(request), await code(request)], ['APPR', 'DPMG']);
  t.equal(host.calls, 1, 'H3 while the advice, not yet on disk, has not left');
  blocker.close();
  t.equal(await advice, 'APPR', 'and no SQLITE_BUSY reaches it');
});

t.test('D4 with the store unreadable, requests pass and are counted', async (t) => {
  const { terminal, code, sql, metric, restart } = await rig(t);
  // Only a request that may have a mark on disk needs the store.
  const request = authorisation(terminal)();
  await code(request);
  await restart();
  sql('ALTER TABLE request_marks RENAME TO gone');
  t.equal(await code(request), 'APPR');
  t.equal(await metric('unchecked_requests_total'), 1);
});

t.test('H2 a request that gets a 401 may come again; one that gets a 500 may not', async (t) => {
  const { terminal, code, host } = await rig(t);
  const request = authorisation(terminal)();
  host.next(sends(401, ''));
  host.next(sends(500, ''));
  t.same([await code(request), await code(request), await code(request)], ['401', '500', 'DPMG']);
});

t.test('a short hold does not cut a request short, but the wait has an end', async (t) => {
  const { terminal, stall, clock } = await rig(t, { hold: '1s' });
  const [slow, stuck] = [await stall(authorisation(terminal)()), await stall(authorisation(terminal)())];
  clock.advance(3 * MINUTE - 1);
  t.equal(await slow.finish(), 'APPR');
  clock.advance(1);
  t.equal((await stuck.reply).code, '504');
});
