import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { PendingWrites } from '#src/pipeline/pending-writes';
import { NoteFile } from '#src/store/note-file';
import { ManualClock, SECOND } from '../rig/clock.js';
import { folder } from '../rig/proxy.js';
import { gate } from '../rig/route.js';

t.test('H13 U1 a stop stores outcomes first, and leaves a long backlog of notes to the next start', async (t) => {
  const [clock, dataDir, errors, stored] = [new ManualClock(), folder(), [], []];
  const earlier = new NoteFile(dataDir);
  for (let number = 0; number < 100; number++)
    await earlier.append({ state: 'unsent', summary: { txRef: `R${number}` } });

  const pending = new PendingWrites(new NoteFile(dataDir), clock, { log: { error: (fields) => errors.push(fields) } });
  const stopped = gate();
  await pending.start(async ({ kind }) => {
    stored.push(kind);
    await setImmediate();
    clock.advance(2 * SECOND);
    if (stored.length > 1) return;
    pending.add({ kind: 'outcome', claim: { entry: { attempt: 1 } } });
    stopped.open(pending.close());
  });
  await stopped;
  t.same(stored, ['note', 'outcome', 'note']);
  t.same(errors, [{ notes: 98 }]);
  t.equal((await new NoteFile(dataDir).read()).length, 100);
});
