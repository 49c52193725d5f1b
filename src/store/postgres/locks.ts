/** The first halves of the store's advisory locks. A transaction takes them in this order. */
const FIRST = 0x6e786f00;

export const Lock = {
  migration: FIRST,
  sweep: FIRST + 1,
  /** Held by a replica's commit, so that the replica can wait out one that it gave up. */
  replica: FIRST + 2,
  /** Shared by commits, and exclusive for a change of the store keys. */
  keyRegister: FIRST + 3,
  match: FIRST + 4,
} as const;

/** Matches share this many locks, a power of two, so that no batch can overflow the server's lock table. */
export const MATCH_LOCKS = 4096;
