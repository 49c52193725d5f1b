import { found, resolveAll, worklist } from '#src/admin/worklist';
import { withStore } from '#src/cli/with-store';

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
  async resolve(action, code = 'APPR') {
    const kinds = action === 'close' ? ['undelivered', 'doubled'] : ['unknown'];
    const ids = (await this.list()).filter(({ kind }) => kinds.includes(kind)).map(({ id }) => id);
    const order = {
      resolution: { action, code, retentionMs: rig.settings.retention },
      signature: { by: 'test', reason: 'asked' },
      dryRun: false,
    };
    return collected(rig, (store) => resolveAll(store, ids, order));
  },
});
