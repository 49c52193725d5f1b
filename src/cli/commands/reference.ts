import type { Loaded } from '../../config/load.ts';
import { nextReference } from '../../operations/reference.ts';
import { withStore } from '../../operations/with-store.ts';

export async function reference({ settings }: Loaded, operation: string): Promise<void> {
  if (!/^[a-z\d]{1,16}$/i.test(operation))
    throw new Error('expected an operation of 1 to 16 letters or digits, such as COL');
  await withStore(settings, async (store) => console.log(await nextReference(store, operation, Date.now())), {
    create: true,
  });
}
