// What every store must do.
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EMPTY_SUMMARY } from '#src/ledger/summary';
import { NEVER } from '#src/ledger/entry';
import { systemClock } from '#src/runtime/clock';
import { recover } from '#src/pipeline/housekeeper';
import { answer, claim, leaveUnknown, listIfUndelivered, markNotProcessed } from '#src/ledger/transitions';
import { Store } from '#src/store/store';
import { LOSS_CAUSES } from '#src/store/loss';
import { ENTRY_TYPES } from '#src/store/sql';
import { inspect, openerOf } from '#src/store/open';
import { DAY, HOUR } from '../rig/clock.js';
import { folder, until } from '../rig/proxy.js';

const SILENT = { log: { info() {}, error() {} }, committed() {}, count() {} };
const DEFAULTS = { leaseMs: 15_000, maxBytes: Infinity };

/** Opens a store as a proxy or as a command does, with the steps of the ledger on advices that have a name. */
export async function openStore(t, place, clock, { command = false } = {}) {
  const location = { ...DEFAULTS, ...place };
  const opener = await openerOf(location, clock);
  const { backend, keyring } = command
    ? { backend: await opener.forCommand(false) }
    : await opener.forProxy({ mayMake: true });
  const store = new Store(backend, systemClock, SILENT);
  let closing;
  const close = () => (closing ??= store.close());
  t.teardown(close);
  const keysOf = (name) => keyring.identify(name, undefined).keys;
  const update = (name, change) => store.update(keysOf(name), change);
  const arrival = (name, { summary, sender = 'terminal' } = {}) => ({
    ownKeys: keysOf(name),
    retransmissionTime: null,
    summary: { ...summaryOf(name), ...summary },
    fingerprint: 'print',
    credential: null,
    sender,
  });
  return {
    store,
    backend,
    keyring,
    reloadKeys: async () => store.changeKeys(keyring, await opener.verifiedKeys()),
    close,
    keysOf,
    update,
    arrival,
    claim: (name, options) => update(name, (match) => claim(match, arrival(name, options), HOUR)),
    /** Claims as a retransmission does, and says whether it did. */
    claimFirst: (name) =>
      update(name, (match) => match.held().length === 0 && Boolean(claim(match, arrival(name), HOUR))),
    answer: (name, response = Buffer.from(name)) =>
      update(name, (match) => answer(match, match.entries.at(-1), { code: 'APPR', response })),
    lose: (name) => update(name, (match) => leaveUnknown(match, match.entries.at(-1))),
    entries: (name) => update(name, (match) => match.entries),
    async summaries(filter = {}) {
      const rows = [];
      for await (const row of store.backend.summaries(filter)) rows.push(row);
      const notesOf = await store.search.notes(rows);
      return rows.map((row) => ({ ...asPeopleSeeIt(row), audit: notesOf(row.id) }));
    },
    sweep: (lifetimeMs) => until(async () => (await store.sweep(lifetimeMs)).lagMs === 0),
  };
}

const BOOKKEEPING = ['revision', 'attempt', 'resolutions', 'fingerprint', 'poll', 'lastSentOn', 'sentAt', 'heardAt'];
const asPeopleSeeIt = (row) => Object.fromEntries(Object.entries(row).filter(([name]) => !BOOKKEEPING.includes(name)));

const summaryOf = (txRef) => ({
  ...EMPTY_SUMMARY,
  type: 'sale',
  poi: 'POI-1',
  initiator: 'sender',
  function: 'FCMV',
  xchgId: '7',
  txRef,
  txTime: '2027-01-15T12:00:00Z',
  amount: '1.50',
  currency: 'EUR',
  merchant: 'M-1',
});

const names = (count) => Array.from({ length: count }, (_, index) => `advice ${index}`);
const references = (rows) => rows.map(({ txRef }) => txRef);

/** `place` gives the location of a store that is not made yet, and the clock that its time follows. */
export function runStoreSuite(t, place) {
  const test = (title, run, more) =>
    t.test(title, async (t) => {
      const { location, clock } = await place();
      const open = (options) => openStore(t, { ...location, ...more }, clock, options);
      await run(t, await open(), { open, clock, location });
    });

  test('H3 each field can be changed alone, and changed back', async (t, { claim, update, entries, summaries }) => {
    const other = { text: 'other', integer: 2, bigint: 2 ** 40, boolean: true };
    const first = await claim('a');
    const values = Object.entries(ENTRY_TYPES).map(([field, type]) => [field, other[type]]);
    // The store sets the one, and reads the other as JSON.
    const patches = values
      .filter(([field]) => !['revision', 'kept'].includes(field))
      .flatMap(([field, value]) => [{ [field]: field === 'state' ? 'unknown' : value }, { [field]: first[field] }]);
    let [expected] = await entries('a');
    for (const patch of [...patches, {}]) {
      await update('a', (match) => match.change(match.entries[0], patch));
      expected = { ...expected, ...patch, revision: expected.revision + 1 };
      t.strictSame(await entries('a'), [expected], JSON.stringify(patch));
    }
    await update('a', (match) => {
      match.change(match.entries[0], { code: 'APPR' });
      match.learnHostTxId(match.entries[0], 'H-1');
    });
    await update('a', (match) => match.change(match.entries[0], { code: 'DECL' }));
    t.match(await summaries(), [{ code: 'DECL', hostTxId: 'H-1' }]);
  });

  test('H3 an entry is read back whole after a restart', async (t, first, { open, location, clock }) => {
    const response = Buffer.from(Array.from({ length: 70_000 }, (_, index) => index % 256));
    const claimed = await first.claim('a', { sender: 'application' });
    await first.answer('a', response);
    const texts = {
      poll: '{"at":1}',
      credential: 'é"\\',
      retransmissionTime: '',
      lateOriginal: "$1'",
      resolutions: '[]',
    };
    await first.update('a', (match) => match.change(match.entries[0], texts));
    await first.close();
    t.match(await inspect(await openerOf({ ...DEFAULTS, ...location }, clock), false, HOUR), /store key fits/);
    const changes = { revision: 3, state: 'answered', code: 'APPR', response, ...texts };
    t.strictSame(await (await open()).entries('a'), [{ ...claimed, ...changes, expiresAt: NEVER }]);
  });

  test('A7 of many claims of one match, one is made', async (t, { claimFirst }) => {
    const made = await Promise.all(names(40).map((_, index) => claimFirst(`match ${index % 4}`)));
    t.equal(made.filter(Boolean).length, 4);
  });

  test('each response of a batch goes to its own entry', async (t, { claim, answer, entries }) => {
    await Promise.all(names(50).map((name) => claim(name)));
    await Promise.all(names(50).map((name) => answer(name)));
    t.same(await Promise.all(names(50).map(async (name) => String((await entries(name))[0].response))), names(50));
  });

  test('a rule that throws writes nothing', async (t, { update, arrival, entries }) => {
    const failing = update('a', (match) => {
      claim(match, arrival('a'), HOUR);
      throw new Error('a mistake');
    });
    await t.rejects(failing, /a mistake/);
    t.same(await entries('a'), []);
  });

  test('an entry that is no longer as last written changes no result', async (t, {
    store,
    keysOf,
    claim,
    lose,
    entries,
  }) => {
    const guess = await claim('a');
    await lose('a');
    const stateOf = (match) => match.entries[0].state;
    t.equal(await store.update(keysOf('a'), stateOf, [guess]), 'unknown');
    await store.update(keysOf('a'), (match) => match.change(match.entries[0], { poll: stateOf(match) }), [guess]);
    t.match(await entries('a'), [{ state: 'unknown', poll: 'unknown', revision: 3 }]);
  });

  test('matches that share a key see each other there, even when both were read as empty', async (t, proxy) => {
    const { store, keysOf, arrival, entries } = proxy;
    const [shared] = keysOf('shared');
    const addOnce = (name) =>
      store.update([...keysOf(name), shared], (match) => {
        if (match.entries.length === 0) claim(match, arrival('shared'), HOUR);
      });
    await Promise.all(names(10).map(addOnce));
    t.equal((await entries('shared')).length, 1);
  });

  test('a response that is taken away is gone', async (t, { claim, answer, update, entries }) => {
    await claim('a').then(() => answer('a'));
    await update('a', (match) => match.change(match.entries[0], { response: null }));
    t.equal((await entries('a'))[0].response, null);
  });

  test('H11 an advice that waits its turn is in flight', async (t, first, { open, clock }) => {
    const { id, key } = await first.claim('a');
    await first.update('a', (match) => match.change(match.entries[0], { state: 'waiting' }));
    clock.advance(DAY);
    await first.sweep(0);
    t.same(await first.store.backend.abandoned(), [], 'it has an owner');
    await first.close();
    t.same(await (await open()).store.backend.abandoned(), [{ id, key }]);
  });

  test('U2 entries that a resolution keeps longer do not hold up the sweep', async (t, proxy, { clock }) => {
    const { claim, answer, update, sweep, summaries } = proxy;
    const extend = (match) => match.change(match.entries[0], { expiresAt: match.nowMs + 9 * DAY, resolutions: '[]' });
    await Promise.all(names(600).map((name) => claim(name).then(() => answer(name))));
    await Promise.all(names(300).map((name) => update(name, extend)));
    clock.advance(2 * DAY);
    await sweep(DAY);
    t.same(references(await summaries()), names(300));
  });

  test('S5 a loss that a command marks counts at once, and no id or number comes again', async (t, proxy, place) => {
    const { clock, location } = place;
    const lastLoss = () => proxy.update('any', (match) => match.lastLoss);
    await proxy.claim('before');
    t.equal(await lastLoss(), undefined);
    t.equal(await (await openerOf({ ...DEFAULTS, ...location }, clock)).init(true), false, 'nothing is replaced');
    const loss = { at: clock.wallMs(), endedAt: clock.wallMs(), on: clock.wallMs(), cause: LOSS_CAUSES.declared };
    t.same(await lastLoss(), loss);
    t.same((await proxy.store.status()).lastLoss, loss);
    t.match(String((await proxy.claim('after')).id), /^\d{13,14}$/);
    t.equal(await proxy.store.backend.nextInSequence('today'), 432_001, 'ten for each second until noon');
    t.equal(await proxy.store.backend.nextInSequence('today'), 432_002);
    clock.advance(DAY);
    t.equal(await proxy.store.backend.nextInSequence('tomorrow'), 1);
  });

  test('U2 a proxy and a command never overwrite each other', async (t, proxy, { open }) => {
    await proxy.claim('a');
    const command = await open({ command: true });
    const count = (match) => match.change(match.entries[0], { poll: String(Number(match.entries[0].poll) + 1) });
    await Promise.all(
      names(40).map((_, index) => (index % 2 ? proxy : command).store.update(proxy.keysOf('a'), count)),
    );
    t.match(await proxy.entries('a'), [{ poll: '40', revision: 41, state: 'sent' }]);
    t.same(await proxy.store.backend.abandoned(), [], "and the try is still the proxy's");
  });

  test('a try that was in flight at the end is abandoned, and a new one is not', async (t, first, { open }) => {
    const { id, key } = await first.claim('left');
    await first.close();
    const { store, claim, entries } = await open();
    t.ok((await claim('new')).id > id);
    t.same(await store.backend.abandoned(), [{ id, key }]);
    await recover(store);
    t.match(await entries('left'), [{ state: 'unknown', listed: 1 }]);
    t.same(await store.backend.abandoned(), []);
  });

  test('D4 a mark counts at once, lasts its time, and can be taken away', async (t, first, { open, clock }) => {
    const [kept, removed] = ['kept', 'removed'].map((name) => first.keyring.markKeys(name, undefined));
    const add = async ({ store }, keys, owner = 'request') => store.addMark(keys, owner, HOUR);
    t.same(await Promise.all([add(first, kept), add(first, kept), add(first, removed)]), [true, false, true]);
    await first.close();
    const second = await open();
    second.store.removeMark(removed, 'request');
    await second.close();
    const third = await open();
    t.same([await add(third, removed), await add(third, kept), await add(third, kept, 'advice')], [true, false, true]);
    clock.advance(HOUR);
    t.equal(await add(third, kept), true);
  });

  test('U1 summaries, notes, counts and the worklist', async (t, proxy, { clock }) => {
    const { store, claim, answer, lose, update, summaries, entries } = proxy;
    const startedAt = clock.wallMs();
    const lost = await claim('lost');
    await lose('lost');
    clock.advance(1000);
    const odd = `'; DROP TABLE entries; -- \\u0000 "€😀"`;
    await claim('fine', { summary: { poi: odd } });
    await answer('fine');
    await claim('refused');
    await update('refused', (match) => {
      markNotProcessed(match, match.entries[0], 'refused');
      listIfUndelivered(match, match.entries[0]);
    });
    const notes = ['z', 'a'].map((reason) => ({ action: 'asked', by: 'Ann', reason }));
    await update('lost', (match) => notes.forEach((note) => match.note(match.entries[0], note)));
    store.tally(lost, 'retransmissions');
    store.tally(lost, 'stopped');
    store.tally(lost, 'retransmissions');
    store.tally(lost, 'wouldStop');
    store.tally(lost, 'stopped');
    t.equal(await until(async () => (await entries('lost'))[0].heardAt), lost.sentAt + 1000);

    t.strictSame(await summaries({ ids: [lost.id] }), [
      {
        ...summaryOf('lost'),
        kept: null,
        id: lost.id,
        key: lost.key,
        state: 'unknown',
        listed: 1,
        code: null,
        isSynthesised: false,
        arrivedAt: startedAt,
        changedAt: startedAt + 1000,
        retransmissions: 2,
        stopped: 2,
        wouldStop: 1,
        extraForwards: 0,
        audit: notes.map((note) => ({ ...note, at: startedAt + 1000 })),
      },
    ]);
    t.same(references(await summaries({ poi: odd, txRef: 'fine' })), ['fine']);
    t.same(references(await summaries({ listed: 2 })), ['refused']);
    t.same(references(await summaries({ sinceMs: startedAt + 1 })), ['fine', 'refused']);
    const status = await store.status();
    t.hasStrict(status, { listed: { unknown: 1, undelivered: 1, doubled: 0 }, oldestListedAt: startedAt });
    t.ok(status.bytes > 0 && status.fault === undefined);
  });

  test('text that a database cannot hold fails no claim', async (t, { claim, summaries }) => {
    const long = names(2000).join();
    const texts = ['nul \0', 'half \ud83d', '\\\0', long];
    await Promise.all(texts.map((text, index) => claim(`${index}`, { summary: { poi: text, txRef: text } })));
    t.equal((await summaries()).length, texts.length);
  });

  test('H5 U1 the sweep takes only what has expired and is not listed', async (t, proxy, { clock }) => {
    const { claim, answer, lose, sweep, entries, summaries } = proxy;
    await Promise.all(names(1100).map((name) => claim(name).then(() => answer(name))));
    await claim('listed').then(() => lose('listed'));
    await claim('in flight');
    clock.advance(HOUR - 1);
    await sweep(DAY);
    t.equal(String((await entries('advice 0'))[0].response), 'advice 0');
    clock.advance(1);
    await sweep(DAY);
    t.equal((await entries('advice 1099'))[0].response, null);
    t.equal((await summaries()).length, 1102, 'summaries outlive their responses, and come in pages');
    clock.advance(DAY);
    await sweep(DAY);
    t.same(references(await summaries()), ['listed', 'in flight']);
  });

  test(
    'I3 a full store refuses claims, takes responses, and has room again after the sweep',
    async (t, { store, claim, answer, sweep, entries }, { clock }) => {
      await claim('early');
      let count = 0;
      await until(async () => {
        await claim(`${++count}`).then(() => answer(`${count}`, Buffer.alloc(100_000, count)));
        return (await store.status()).fault === 'the store is full';
      });
      await t.rejects(claim('late'), /the store is full/);
      await answer('early');
      t.match(await entries('early'), [{ state: 'answered' }]);
      clock.advance(HOUR);
      await sweep(0);
      t.match(await claim('late'), { state: 'sent' });
    },
    { maxBytes: 2_000_000 },
  );

  /** `run` gets a proxy with a key file of its own, the key in it, and a function that saves other keys there. */
  const keyTest = (title, run) =>
    test(title, async (t, first, { location, clock }) => {
      await first.close();
      const old = readFileSync(location.keyFile ?? join(location.dataDir, 'store.key'), 'utf8').trim();
      const keyFile = join(folder(), 'keys');
      const save = (...keys) => writeFileSync(keyFile, keys.join('\n'));
      save(old);
      const open = () => openStore(t, { ...location, keyFile }, clock);
      await run(t, await open(), { old, fresh: randomBytes(32).toString('hex'), save, open });
    });

  keyTest('R3 new keys are taken up, and a try in flight still ends', async (t, proxy, { old, fresh, save, open }) => {
    const keys = proxy.keysOf('a');
    await proxy.claim('a');
    t.equal(await proxy.reloadKeys(), false);
    save(fresh, old);
    t.equal(await proxy.reloadKeys(), true);
    t.equal(await proxy.claimFirst('a'), false);
    await proxy.store.update(keys, (match) => leaveUnknown(match, match.entries[0]));
    t.match(await proxy.entries('a'), [{ state: 'unknown' }]);
    t.not((await proxy.claim('b')).key.slice(-4), keys[0].slice(-4), 'it writes under the new key');
    await proxy.close();
    save(old);
    await t.rejects(open(), /key is missing/, 'which is registered');
  });

  keyTest('R3 a message from before a new key cannot be claimed beside its copy', async (t, proxy, keys) => {
    const [arrival, oldKeys] = [proxy.arrival('a'), proxy.keysOf('a')];
    keys.save(keys.fresh, keys.old);
    await proxy.reloadKeys();
    await proxy.claim('a');
    await t.rejects(
      proxy.store.update(oldKeys, (match) => claim(match, arrival, HOUR)),
      /keys changed/,
    );
    t.equal((await proxy.entries('a')).length, 1);
  });

  keyTest('R3 a key that was listed second can become first and refuse nothing', async (t, proxy, keys) => {
    keys.save(keys.old, keys.fresh);
    await proxy.reloadKeys();
    const [arrival, oldKeys] = [proxy.arrival('a'), proxy.keysOf('a')];
    keys.save(keys.fresh, keys.old);
    await proxy.reloadKeys();
    await proxy.store.update(oldKeys, (match) => claim(match, arrival, HOUR));
    t.equal(await proxy.claimFirst('a'), false);
  });

  keyTest('R3 keys that do not fit change nothing', async (t, proxy, { old, fresh, save }) => {
    await proxy.claim('a');
    save(fresh, old);
    await proxy.reloadKeys();
    const before = proxy.keysOf('a');
    for (const [keys, cause] of [
      [[fresh], /still held under it/],
      [[old], /key in use is missing/],
      [[randomBytes(32).toString('hex')], /key is different/],
      [['abc'], /not 64 hex digits/],
    ]) {
      save(...keys);
      await t.rejects(proxy.reloadKeys(), cause);
    }
    t.same(proxy.keysOf('a'), before);
    t.equal(await proxy.claimFirst('b'), true);
  });

  test('Q8 a sequence never gives a number twice', async (t, proxy, { open }) => {
    const command = await open({ command: true });
    const numbers = names(20).map((_, index) => (index % 2 ? proxy : command).store.backend.nextInSequence('COL'));
    t.same(
      (await Promise.all(numbers)).sort((a, b) => a - b),
      names(20).map((_, index) => index + 1),
    );
    t.equal(await proxy.store.backend.nextInSequence('TRF'), 1);
  });
}
