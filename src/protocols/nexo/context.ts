import type { Context } from '../protocol.ts';
import type { Policy } from './decide.ts';
import type { StatusInquirer } from './status.ts';
import type { MacKeys } from './mac/mac-keys.ts';

export interface NexoContext extends Context {
  readonly nothingToReverse: string | undefined;
  status: StatusInquirer | undefined;
  macKeys: MacKeys;
  policyFor(poi: string | null): Policy;
}
