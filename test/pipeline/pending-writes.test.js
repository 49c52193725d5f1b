import t from 'tap';
import { EMPTY_SUMMARY } from '#src/ledger/summary';
import { PendingWrites } from '#src/pipeline/pending-writes';
import { NoteFile } from '#src/store/note-file';
import { StoreError } from '#src/store/faults';
import { ManualClock, SECOND } from '../rig/clock.js';
import { entry } from '../rig/entries.js';
import { folder, until } from '../rig/proxy.js';
import { gate } from '../rig/route.js';

const SILENT = { log: { warn() {}, error() {} }, count() {} };

t.test('H3 H4 a late response is still written if it comes while the unknown outcome is being written', async (t) => {
  const clock = new ManualClock();
  const pending = new PendingWrites(new NoteFile(folder()), clock, SILENT);
  const [written, commit] = [[], gate()];
  await pending.start(({ outcome }) => (written.push(outcome.kind), commit));
  const claim = { entry: entry('sent') };
  pending.add({ kind: 'outcome', claim, outcome: { kind: 'unknown', cause: 'the host did not answer in time' } });
  await until(() => (clock.advance(SECOND), written.length === 1));
  pending.add({ kind: 'outcome', claim, outcome: { kind: 'answered', code: 'APPR', keep: null } });
  commit.open();
  await pending.close();
  t.same(written, ['unknown', 'answered']);
});

t.test('U1 a note outlasts a restart even if the store has taken the one before it', async (t) => {
  const dataDir = folder();
  /** A process whose store takes the notes that `takes` picks. Gives the references that it has listed. */
  async function run(turnedAway, takes) {
    const file = new NoteFile(dataDir);
    const pending = new PendingWrites(file, new ManualClock(), SILENT);
    const listed = [];
    await pending.start(async ({ note: { summary } }) => {
      if (!takes(summary.txRef)) throw new StoreError('disk trouble');
      listed.push(summary.txRef);
    });
    for (const txRef of turnedAway)
      await pending.keepNote(txRef, {
        state: 'unsent',
        summary: { ...EMPTY_SUMMARY, txRef },
        retransmissionTime: null,
      });
    await pending.close();
    // A read takes its turn behind any deletion.
    await file.read();
    return listed;
  }
  t.same(await run(['first', 'second'], (txRef) => txRef === 'first'), ['first']);
  t.ok((await run([], () => true)).includes('second'));
  t.same(await run([], () => true), [], 'and goes once all are listed');
});
