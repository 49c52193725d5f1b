import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { PendingWrites } from '#src/pipeline/pending-writes';
import { NoteFile } from '#src/store/note-file';
import { ManualClock, SECOND } from '../rig/clock.js';
import { folder } from '../rig/proxy.js';
import { gate } from '../rig/route.js';

/** Stops while the first of 100 notes is being listed, with an outcome behind them. Each write takes two seconds. */
async function stopped(hasSuccessor, fails = () => false) {
  const [clock, dataDir, errors, stored] = [new ManualClock(), folder(), [], []];
  const earlier = new NoteFile(dataDir);
  for (let number = 0; number < 100; number++)
    await earlier.append({ state: 'unsent', summary: { txRef: `R${number}` } });

  const pending = new PendingWrites(new NoteFile(dataDir), clock, { log: { error: (fields) => errors.push(fields) } });
  const closed = gate();
  let writes = 0;
  await pending.start(async ({ kind }) => {
    if (fails(++writes)) throw new Error('the connection is dead');
    stored.push(kind);
    await setImmediate();
    clock.advance(2 * SECOND);
    if (stored.length > 1) return;
    pending.add({ kind: 'outcome', claim: { entry: { attempt: 1 } } });
    closed.open(pending.close(hasSuccessor));
  });
  await closed;
  return { stored, errors, dataDir, writes };
}

t.test('H13 U1 a stop stores outcomes first, and leaves a long backlog of notes to its successor', async (t) => {
  const { stored, errors, dataDir } = await stopped(true);
  t.same(stored, ['note', 'outcome', ...Array(5).fill('note')]);
  t.same(errors, [{ notes: 94 }]);
  t.equal((await new NoteFile(dataDir).read()).length, 100);
});

t.test('U1 a replica lists all its notes before it ends, since nobody may find them', async (t) => {
  const { stored, errors } = await stopped(false);
  t.same([stored.length, stored[1], errors], [101, 'outcome', []]);
});

t.test('U1 a stop goes on after writes that fail, and ends if the store takes nothing', async (t) => {
  const fitful = await stopped(false, (write) => [2, 3, 4].includes(write) || write % 10 === 0);
  t.same([fitful.stored.length, fitful.errors], [101, []]);
  const down = await stopped(false, (write) => write > 1);
  t.same([down.writes, down.errors], [5, [{ undone: 1 }, { notes: 99 }]]);
});

t.test('U1 a stop leaves to its successor only the notes that are on disk', async (t) => {
  const [clock, dataDir, stored] = [new ManualClock(), folder(), []];
  const pending = new PendingWrites(new NoteFile(dataDir), clock, { log: { error() {}, warn() {} } });
  await pending.start(async ({ note }) => {
    stored.push(note.summary.txRef);
    await setImmediate();
    clock.advance(4 * SECOND);
  });
  const keep = (txRef) => pending.keepNote(txRef, { state: 'unsent', summary: { txRef } });
  for (const txRef of ['first', 'on disk']) await keep(txRef);
  pending.notes.append = () => Promise.reject(new Error('the disk is full'));
  await keep('in memory');
  await pending.close(true);
  t.same(stored, ['first', 'in memory']);
});
