import { isSameSale, namesOfSale } from '#src/ledger/sale';

/** Each write gives a row a new entry, and only `heardAt` changes in place. */
const made = new WeakMap();
function rowOf({ entry, summary }) {
  if (made.get(entry)?.heardAt !== entry.heardAt) made.set(entry, { ...summary, ...entry });
  return made.get(entry);
}

/** The tables of delivery in a simulated disk, and what the store reads of them. */
export class KeptTables {
  sealed = new Map();
  marks = new Map();
  lastBatches = new Map();
  heartbeat;

  copy() {
    return Object.assign(new KeptTables(), structuredClone(this));
  }

  write({ added, erased = [] }) {
    if (added) this.sealed.set(added.id, added.sealed);
    for (const id of erased) this.sealed.delete(id);
  }

  commit({ saleMarks, batchTerminals }) {
    for (const [key, mark] of saleMarks) {
      if (mark.seenAt === null) this.marks.delete(key);
      else if (!(this.marks.get(key)?.seenAt > mark.seenAt)) this.marks.set(key, mark);
    }
    for (const { poi, beganAt } of batchTerminals) this.lastBatches.set(poi, beganAt);
  }
}

/** Stands for `KeptAdvices`. `read` makes each look slow or fail as the disk's other reads do. */
export function keptAdvicesOf(disk, backend, read) {
  const look = async (at) => read(at);
  const latest = (source) =>
    [...disk.kept.marks.values()].reduce(
      (at, mark) => (mark.source === source && !(at > mark.seenAt) ? mark.seenAt : at),
      undefined,
    );
  return {
    async *entries() {
      yield await look(() => [...disk.rows.values()].filter(({ entry }) => entry.kept).map(rowOf));
    },
    entry: (id) => look(() => disk.rows.get(id) && rowOf(disk.rows.get(id))),
    sealed: (id) => look(() => disk.kept.sealed.has(id) && Buffer.from(disk.kept.sealed.get(id))),
    heartbeat: () => look(() => disk.kept.heartbeat),
    setHeartbeat: (heartbeat) => look(() => heartbeat.mode === 'off' || (disk.kept.heartbeat = heartbeat)),
    sweepMarks: async () => {},
    coverage: () =>
      look(() => ({
        lastLoss: backend.lastLoss,
        gapAt: latest('gap'),
        unreadBatchAt: latest('unread_batch'),
        lastBatchAt: new Map(disk.kept.lastBatches),
      })),
    wholeSales: (rows) =>
      look(() => {
        const wholeSaleOf = (row) => {
          const relatives = [...disk.rows.values()]
            .filter(
              ({ entry, summary }) => summary.txRef === row.txRef && entry.id !== row.id && isSameSale(row, summary),
            )
            .map(rowOf);
          const lastAt = (source) => disk.kept.marks.get(`${source} ${namesOfSale(row)[0]}`)?.seenAt;
          return {
            tries: relatives.filter(({ key }) => key === row.key),
            others: relatives.filter(({ key }) => key !== row.key),
            batchAt: lastAt('batch'),
            cancellationAt: lastAt('cancellation_request'),
            inFileOn: new Map(),
          };
        };
        const found = new Map(rows.map((row) => [row, wholeSaleOf(row)]));
        return (row) => found.get(row);
      }),
  };
}
