import { found, resolveAll, worklist } from '#src/operations/worklist';
import { withStore } from '#src/operations/with-store';

async function collected(rig, open) {
  const items = [];
  await withStore(rig.settings, async (store) => {
    for await (const item of open(store)) items.push(item);
  });
  return items;
}

/** The operator's calls on a rig's store, over a connection of their own as a command's would be. */
export const operator = (rig) => ({
  list: () => collected(rig, (store) => worklist(store)),
  kinds: async () => (await collected(rig, (store) => worklist(store))).map(({ kind }) => kind),
  find: (filter = {}) => collected(rig, (store) => found(store, filter)),
  /** Resolves all that fits: the unknown entries, or else the undelivered ones. */
  async resolve(action, code = 'APPR') {
    const listed = await this.list();
    const open = listed.some(({ kind }) => kind === 'unknown') ? 'unknown' : 'undelivered';
    const kinds = action === 'close' ? ['undelivered', 'doubled'] : [open];
    const ids = listed.filter(({ kind }) => kinds.includes(kind)).map(({ id }) => id);
    return order(rig, ids, { action, code, retentionMs: rig.settings.retention });
  },
  reopen: async (id) => (await order(rig, [id], { action: 'reopen' }))[0],
});

const order = (rig, ids, resolution) =>
  collected(rig, (store) =>
    resolveAll(store, ids, { resolution, signature: { by: 'test', reason: 'asked' }, dryRun: false }),
  );
