/** The store cannot do what was asked. Its message names the cause, and contains no message data. */
export class StoreError extends Error {}

/** Why a proxy is degraded, as the label of a metric. */
export const FAULT_KINDS = ['absent', 'upgrading', 'key', 'damaged', 'newer', 'unwritable', 'full', 'other'] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

/** A store that cannot be opened. Its message names the cause and the cure (S4). */
export class StoreFault extends StoreError {
  constructor(
    readonly kind: FaultKind,
    message: string,
  ) {
    super(message);
  }
}

export function absentStore(place: string, setting: string): StoreFault {
  return new StoreFault(
    'absent',
    `there is no store in ${place}; check ${setting} and its disk, then run "nexo-once init" if this is a first ` +
      'start, or "nexo-once init --after-loss" if the store is lost',
  );
}

export function newerStore(version: number, latest: number): StoreFault {
  return new StoreFault(
    'newer',
    `the store has version ${version}, from a newer release; this one reads up to ${latest}`,
  );
}

export function damagedStore(detail: string): StoreFault {
  return new StoreFault(
    'damaged',
    `the store is damaged: ${detail}; restore a backup, or move the file away and run "nexo-once init --after-loss"`,
  );
}

export function olderStore(): StoreFault {
  return new StoreFault('upgrading', "the store has an older format; start this release's proxy on it first");
}

/** The start must stop: running on would put advices at risk. */
export class UnsafeFolderError extends Error {}
