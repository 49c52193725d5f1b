import { withBooks } from '#src/operations/books';
import { find } from '#src/operations/find';
import { resolveAll } from '#src/operations/resolve';
import { worklist } from '#src/operations/worklist';

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

const collected = (rig, open) => withBooks(rig.settings, (books) => all(open(books)));

/** The operator's calls on a rig's store, over a connection of their own as a command's would be. */
export const operator = (rig) => ({
  list: (filter) => collected(rig, (books) => worklist(books, filter)),
  kinds: async () => (await collected(rig, worklist)).map(({ kind }) => kind),
  find: (filter = {}) => collected(rig, (books) => find(books, filter)),
  /** Resolves all that fits: the unknown entries, or else the undelivered ones. */
  async resolve(action, code = 'APPR', filter = {}) {
    const listed = await this.list(filter);
    const open = listed.some(({ kind }) => kind === 'unknown') ? 'unknown' : 'undelivered';
    const kinds = action === 'close' ? ['undelivered', 'doubled'] : [open];
    const ids = listed.filter(({ kind }) => kinds.includes(kind)).map(({ id }) => id);
    return order(rig, ids, { action, code, retentionMs: rig.settings.retention });
  },
  reopen: async (id) => (await order(rig, [id], { action: 'reopen' }))[0],
});

const order = (rig, ids, resolution) =>
  collected(rig, (books) => resolveAll(books, ids, { resolution, actor: { user: 'test' }, reason: 'asked' }));
