import type { Loaded } from '../../config/load.ts';
import { withStore } from '../with-store.ts';

export function init({ settings }: Loaded, _afterLoss: boolean): Promise<void> {
  return withStore(settings, () => Promise.resolve(), { create: true });
}
