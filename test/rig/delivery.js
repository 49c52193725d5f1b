import { openBooks } from '#src/operations/books';
import { deliverAll } from '#src/operations/deliver';
import { resolutionOf, resolveAll } from '#src/operations/resolve';
import { worklist } from '#src/operations/worklist';
import { MINUTE } from './clock.js';
import { all } from './operator.js';
import { until } from './proxy.js';

const BY = { actor: { user: 'alice' }, reason: 'the journal' };

/** Adds to a rig what it takes to watch and ask for deliveries. */
export async function withDeliveries(t, rig) {
  const { clock, host } = rig;
  const books = rig.books ?? (await openBooks(rig.settings, clock));
  if (!rig.books) t.teardown(() => books.close());
  const list = () => all(worklist(books));
  const idsOf = async (references) => {
    const lines = await list();
    return references.map((reference) => (lines.find(({ txRef }) => txRef === reference) ?? { id: reference }).id);
  };

  /** Has the proxy go through its kept advices, until it finds no more to send. */
  async function settle() {
    const deliverer = await until(() => rig.running().deliverer);
    await rig.running().pipeline.batchesStored();
    await rig.running().keeper.recorder.store.saleMarksWritten();
    for (let calls; calls !== host.calls;) {
      calls = host.calls;
      await Promise.all(deliverer.running.values());
      await deliverer.refresh();
      await Promise.all(deliverer.running.values());
    }
  }
  await settle();

  return Object.assign(rig, {
    books,
    settle,
    list,
    /** Each line of the worklist as its kind, and then what is said of its delivery. */
    states: async () =>
      (await list()).map(({ kind, kept, dueAt, heldBack }) =>
        [kind, heldBack ?? (dueAt ? 'due' : kept ? 'kept' : 'not kept')].join(': '),
      ),
    /** In steps, since a proxy that finds itself a quarter of an hour on has been away. */
    async pass(ms) {
      for (let left = ms; left > 0; left -= 10 * MINUTE) {
        await settle();
        clock.advance(Math.min(left, 10 * MINUTE));
      }
      await settle();
    },
    /** Sends these while the host is down, a moment apart. Gives the last answer. */
    async duringOutage(...messages) {
      await host.down();
      let answer;
      for (const message of messages) {
        answer = await (typeof message === 'function' ? message() : rig.send(message));
        clock.advance(10);
      }
      await host.up();
      return answer;
    },
    resolve: async (action, ...references) =>
      all(resolveAll(books, await idsOf(references), { ...BY, resolution: resolutionOf(rig.settings, action) })),
    /** Gives the objection to each. */
    async deliver(references, anyway = false) {
      const results = await all(deliverAll(books, await idsOf([references].flat()), { ...BY, anyway }));
      await settle();
      return results.flatMap(({ objection }) => objection ?? []);
    },
  });
}
