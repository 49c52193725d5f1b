import { OLDER_FORMAT, StoreFault } from '../store/faults.ts';
import { StoreError } from '../store/store.ts';

/** Why an operation could not use the store, or undefined if the error is not the store's. */
export function storeTroubleOf(error: unknown): 'absent' | 'upgrading' | 'other' | undefined {
  if (!(error instanceof StoreError)) return undefined;
  if (error.message === OLDER_FORMAT) return 'upgrading';
  const kind = error instanceof StoreFault && error.kind;
  return kind === 'absent' || kind === 'upgrading' ? kind : 'other';
}
