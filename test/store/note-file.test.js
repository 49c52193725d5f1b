import t from 'tap';
import { NoteFile } from '#src/store/note-file';
import { folder } from '../rig/proxy.js';

t.test('U1 a note that is added just after the others were cleared is not deleted with them', async (t) => {
  const dataDir = folder();
  const file = new NoteFile(dataDir);
  await Promise.all([file.append('listed already'), file.clear(), file.append('still to be listed')]);
  t.same(await new NoteFile(dataDir).read(), ['still to be listed']);
});
