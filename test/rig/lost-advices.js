import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { initStore } from '#src/operations/books';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { DAY, HOUR, MINUTE, SECOND } from './clock.js';
import { operator } from './operator.js';
import { answers, rejects, until } from './proxy.js';

const withBareAmpersand = (xml) => xml.replace('<Envt>', '<Envt><Mrchnt><CmonNm>Fish & Chips</CmonNm></Mrchnt>');

function addKey({ store, dataDir }) {
  const file = store.keyFile ?? join(dataDir, 'store.key');
  writeFileSync(file, `${'7e'.repeat(32)}\n${readFileSync(file, 'utf8')}`);
}

/** The ways in which an advice could be booked twice or lost unseen, for running over each store. */
export function runLostAdvices(t, start) {
  const test = (title, body, settings = {}) =>
    t.test(title, async (t) => {
      const proxy = await start(t, settings);
      const lose = () => initStore(proxy.settings, proxy.clock, { afterLoss: true });
      const rotateKey = () => (addKey(proxy.settings), proxy.restart());
      await body(t, { ...proxy, lose, rotateKey, operate: operator(proxy), advice: proxy.terminal.begin() });
    });

  test('U1 TECH is listed, logged and counted, and replayed until it is released', async (t, proxy) => {
    const { advice, code, host, operate, metric, logged } = proxy;
    host.next(answers('TECH'));
    await code(advice());
    await logged({ level: 'warn', txRef: 'TX000001' });
    t.match(await operate.list(), [{ kind: 'undelivered', rspn: 'TECH' }]);
    t.equal(await metric('tech_responses_total'), 1);
    t.equal(await code(advice(1)), 'TECH');
    await operate.resolve('not_processed');
    t.equal(await code(advice(2)), 'APPR');
    t.same(await operate.kinds(), []);
  });

  test('U1 TECH and then an approval is one booking', async (t, { advice, code, host, operate }) => {
    host.next(answers('TECH'));
    t.same([await code(advice()), await code(advice()), await code(advice(1))], ['TECH', 'APPR', 'APPR']);
    t.same(await operate.kinds(), []);
  });

  test('U2 an advice that is resolved with TECH stays listed', async (t, { advice, code, host, operate }) => {
    host.next(dropResponse);
    await code(advice());
    await operate.resolve('processed', 'TECH');
    t.match(await operate.list(), { length: 1, 0: { kind: 'undelivered', rspn: 'TECH' } });
    t.equal(await code(advice(1)), 'TECH');
    await operate.resolve('not_processed');
    t.equal(await code(advice(2)), 'APPR');
    t.same(await operate.kinds(), []);
  });

  test('U1 TECH stays listed through a second original that is refused', async (t, { advice, code, host, operate }) => {
    host.next(answers('TECH'));
    host.next(rejects('SECU'));
    for (const _ of [1, 2]) await code(advice());
    t.same(await operate.kinds(), ['undelivered']);
  });

  test('U1 an advice that comes again after its retention is doubled', async (t, { advice, code, clock, operate }) => {
    await code(advice());
    clock.advance(49 * HOUR);
    await code(advice(1));
    t.same(await operate.kinds(), ['doubled']);
  });

  test('U1 an unreadable advice is listed once, until a readable one is answered', async (t, proxy) => {
    const { advice, code, operate, logged } = proxy;
    for (const counter of [0, 1]) t.equal(await code(withBareAmpersand(advice(counter))), 'PARS');
    await logged({ decision: 'invalid', txRef: 'TX000001' });
    const summary = { poi: 'POI-0001', function: 'FCMV', xchgId: '1', txRef: 'TX000001', amount: '42.50' };
    t.match(await operate.list(), { length: 1, 0: { kind: 'undelivered', outcome: 'unreadable', ...summary } });
    t.equal(await code(advice(2)), 'APPR');
    t.same(await operate.kinds(), []);
  });

  test('U1 an unreadable advice stands for no other sale under its numbers', async (t, proxy) => {
    const { code, clock, host, operate } = proxy;
    // Each terminal object starts its counters afresh.
    const sale = (amount) => (clock.advance(DAY), new Terminal('POI-0001', clock.wallMs).begin({ amount }));
    const listed = async () => (await operate.list()).map(({ amount }) => amount);
    const [first, second, third] = [sale('250.00'), sale('3.10'), sale('7.00')];
    await code(withBareAmpersand(first()));
    t.equal(await code(second()), 'APPR');
    await code(withBareAmpersand(third()));
    t.same(await listed(), ['250.00', '7.00']);
    t.same(
      (await operate.find()).map(({ forwarded }) => forwarded),
      [0, 1, 0],
    );
    await operate.resolve('processed', 'DECL', { amount: '250.00' });
    t.same(await listed(), ['7.00']);
    t.same([await code(first(1)), await code(third(1)), await code(sale('250.00')(1))], ['DECL', 'APPR', 'APPR']);
    t.equal(host.calls, 3);
    t.same(await listed(), []);
  });

  test('U1 a reference that is padded with NUL is listed, and so is the next advice', async (t, proxy) => {
    const { terminal, advice, code, operate } = proxy;
    t.equal(await code(advice().replace('TX000001', 'TX000001\0\0')), 'PARS');
    await code(withBareAmpersand(terminal.begin()()));
    t.match(await operate.list(), { length: 2, 0: { txRef: 'TX000001' }, 1: { txRef: 'TX000002' } });
    t.same(await operate.find({ txRef: 'TX\0' }), []);
  });

  for (const lacking of ['nothing', 'TxDtTm', 'TxRef'])
    test(`U2 reopen sees what was forwarded under a newer store key, if it lacks ${lacking}`, async (t, proxy) => {
      const { code, host, operate, rotateKey } = proxy;
      const advice = (counter) => proxy.advice(counter).replace(new RegExp(`<${lacking}>.*</${lacking}>`), '');
      host.next(dropResponse);
      await code(advice());
      await rotateKey();
      const [{ id }] = await operate.resolve('not_processed');
      t.equal(await code(advice(1)), 'APPR');
      t.equal((await operate.reopen(id)).meanwhile.forwarded.length, 1);
      t.same(await operate.kinds(), ['doubled']);
    });

  test('H4 R3 a late response finds its entry under a newer store key', async (t, proxy) => {
    const { advice, code, host, clock, operate, stall, logged, settings } = proxy;
    const first = await stall(advice());
    await until(async () => (clock.advance(MINUTE), (await operate.kinds()).length === 1));
    addKey(settings);
    await proxy.proxy.reloadStoreKeys();
    await operate.resolve('not_processed');
    host.next(rejects('SECU'));
    await code(advice(1));
    first.release();
    await logged({ msg: 'late response' });
    await until(async () => (await operate.kinds()).length === 0);
    t.equal(await code(advice(2)), 'APPR');
    t.equal(host.application.booked, 1);
  });

  test('U2 a release covers TECH under an older store key', async (t, { advice, code, host, operate, rotateKey }) => {
    host.next(answers('TECH'));
    host.next(dropResponse);
    await code(advice());
    await rotateKey();
    await code(advice());
    await operate.resolve('not_processed');
    t.equal(await code(advice(1)), 'APPR');
  });

  test('U2 reopen does not list an unreadable advice that was delivered since', async (t, proxy) => {
    const { advice, code, operate } = proxy;
    await code(withBareAmpersand(advice()));
    const [{ id }] = await operate.resolve('close');
    await code(advice(1));
    await operate.reopen(id);
    t.same(await operate.kinds(), []);
  });

  test('U1 a damaged copy of an advice that the host has is not listed', async (t, { advice, code, operate }) => {
    await code(advice());
    await code(withBareAmpersand(advice(1)));
    t.same(await operate.kinds(), []);
  });

  test('U1 advices that are too large, in UTF-16 or cut short are listed', async (t, { terminal, code, operate }) => {
    await code(
      terminal
        .begin()()
        .replace('</Tx>', `$&${' '.repeat(2 ** 20)}`),
    );
    await code(Buffer.from(`\uFEFF${terminal.begin()()}`, 'utf16le'));
    await code(terminal.begin()().split('00004')[0]);
    t.same(
      (await operate.list()).map(({ xchgId, txRef }) => [xchgId, txRef]),
      [
        ['2', 'TX000002'],
        ['3', 'TX000003'],
        ['4', null],
      ],
    );
  });

  test('U2 processed holds for the retention time from then on', async (t, proxy) => {
    const { terminal, advice, code, host, clock, operate } = proxy;
    host.next(dropResponse);
    await code(advice());
    clock.advance(3 * DAY);
    // A commit shows the command what time the proxy's clock has reached.
    await code(terminal.begin()());
    await operate.resolve('processed');
    clock.advance(2 * DAY - SECOND);
    t.equal(await code(advice(1)), 'APPR');
    t.equal(host.calls, 2);
  });

  for (const [title, turnAway] of [
    ['was past the limit', ({ advice, code }) => code(advice(6))],
    ['was refused', ({ advice, code, host }) => (host.next(rejects('SECU')), code(advice()))],
    ['was answered TECH', ({ advice, code, host }) => (host.next(answers('TECH')), code(advice()))],
    ['could not be read', ({ advice, code }) => code(withBareAmpersand(advice()))],
  ]) {
    test(`U2 an advice that ${title} is booked by hand, and then never forwarded`, async (t, proxy) => {
      const { advice, code, host, operate } = proxy;
      await turnAway(proxy);
      const { calls } = host;
      const [{ id }] = await operate.resolve('processed');
      t.equal(await code(advice(1)), 'APPR');
      t.equal(host.calls, calls);
      t.same(await operate.kinds(), []);
      await operate.reopen(id);
      t.same(await operate.kinds(), ['undelivered'], 'and is listed again if that is undone');
    });
  }

  test('U2 reopen undoes processed, and tells what was answered', async (t, { advice, code, host, operate }) => {
    host.next(dropResponse);
    await code(advice());
    const [{ id }] = await operate.resolve('processed', 'DECL');
    await code(advice(1));
    await until(async () => (await operate.find())[0].retransmissions === 1);
    t.match(await operate.reopen(id), { meanwhile: { answered: 1, code: 'DECL' } });
    t.equal(await code(advice(2)), 'SUSP');
    t.same(await operate.kinds(), ['unknown']);
    t.match(await operate.reopen(id), { objection: /no resolution/ });
  });

  test('U2 reopen undoes a close and then a release, one by one', async (t, { advice, code, host, operate }) => {
    host.next(dropResponse);
    await code(advice());
    const [{ id }] = await operate.resolve('not_processed');
    await operate.resolve('close');
    await operate.reopen(id);
    t.same(await operate.kinds(), ['undelivered']);
    await operate.reopen(id);
    t.same(await operate.kinds(), ['unknown']);
    t.equal(await code(advice(1)), 'SUSP');
  });

  test('U2 a release that is undone after a second send is doubled', async (t, { advice, code, host, operate }) => {
    host.next(dropResponse);
    await code(advice());
    const [{ id }] = await operate.resolve('not_processed');
    await code(advice(1));
    t.equal((await operate.reopen(id)).meanwhile.forwarded.length, 1);
    t.same(await operate.kinds(), ['doubled']);
  });

  test('S5 after a loss, a retransmission with no match is unknown', async (t, proxy) => {
    const { advice, code, host, operate, lose } = proxy;
    await lose();
    t.equal(await code(advice(1)), 'SUSP');
    t.equal(host.calls, 0);
    t.same(await operate.kinds(), ['unknown']);
    await operate.resolve('not_processed');
    t.equal(await code(advice(2)), 'APPR', 'until an operator releases it');
  });

  test('S5 a retransmission that is turned away after a loss does not pass for undelivered', async (t, proxy) => {
    const { terminal, code, host, lose } = proxy;
    const [overLimit, unreadable] = [terminal.begin(), terminal.begin()];
    await lose();
    await code(overLimit(6));
    await code(withBareAmpersand(unreadable(1)));
    t.same([await code(overLimit(2)), await code(unreadable(2))], ['SUSP', 'SUSP']);
    t.equal(host.calls, 0);
  });

  test('S5 what was undelivered counts only if that was since the loss', async (t, proxy) => {
    const { terminal, code, host, clock, lose } = proxy;
    const [before, since] = [terminal.begin(), terminal.begin()];
    host.next(rejects('SECU'));
    host.next(rejects('SECU'));
    await code(before());
    clock.advance(SECOND);
    await lose();
    await code(since());
    t.equal(await code(before(1)), 'SUSP');
    t.equal(await code(since(1)), 'APPR');
  });

  test('S5 what was undelivered before the loss becomes unknown', async (t, proxy) => {
    const { terminal, code, host, clock, operate, lose } = proxy;
    const names = ['refused', 'tech', 'released', 'closed'];
    const [refused, tech, released, closed] = names.map((reference) => terminal.begin({ reference }));
    for (const mishap of [rejects('SECU'), dropResponse, rejects('SECU'), answers('TECH')]) host.next(mishap);
    await code(closed());
    const [{ id }] = await operate.resolve('close');
    await code(released());
    await operate.resolve('not_processed');
    for (const advice of [refused, tech]) await code(advice());
    clock.advance(10 * SECOND);
    // A commit shows the command what time the proxy's clock has reached.
    await code(terminal.begin()());
    await lose();
    clock.advance(10 * SECOND);
    host.next(rejects('SECU'));
    await code(terminal.begin({ reference: 'since' })());
    await operate.reopen(id);
    const kinds = Object.fromEntries((await operate.list()).map(({ txRef, kind }) => [txRef, kind]));
    t.same(kinds, { ...Object.fromEntries(names.map((name) => [name, 'unknown'])), since: 'undelivered' });
    t.same([await code(refused(1)), await code(tech(1)), await code(released(1))], ['SUSP', 'SUSP', 'SUSP']);
    await operate.resolve('not_processed');
    t.equal(await code(refused(7)), 'APPR', 'until an operator releases it');
  });

  test('S5 a sale from well after the loss is forwarded, as is any once retention has passed', async (t, proxy) => {
    const { advice, code, clock, lose } = proxy;
    await lose();
    const soldAfter = (ms) => new Terminal(`P${ms}`, () => clock.wallMs() + ms).begin()(1);
    const withNoZone = (xml) => xml.replace('Z</TxDtTm>', '</TxDtTm>');
    t.equal(await code(soldAfter(2 * HOUR)), 'SUSP', 'local time may be written with a Z');
    t.equal(await code(soldAfter(15 * HOUR - 2 * SECOND)), 'SUSP');
    t.equal(await code(soldAfter(15 * HOUR + 2 * SECOND)), 'APPR');
    t.equal(await code(withNoZone(soldAfter(15 * HOUR - SECOND))), 'SUSP');
    t.equal(await code(withNoZone(soldAfter(15 * HOUR + SECOND))), 'APPR');
    clock.advance(2 * DAY + SECOND);
    t.equal(await code(advice(1)), 'APPR');
  });
}
