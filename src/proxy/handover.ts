import type { Protocol } from '../protocols/protocol.ts';
import type { Handler, Reply } from '../transport/wire.ts';
import type { StoreKeeper } from './store-keeper.ts';

/** While the last proxy is ending and still has the store, advices wait for it, and all else passes (H13). */
export function waitingForHandover(handle: Handler, protocol: Protocol, keeper: StoreKeeper): Handler {
  return (request) => {
    const { handover } = keeper;
    if (!handover || request.truncated || protocol.read(request, undefined)?.kind !== 'recorded')
      return handle(request);
    // A whole advice never passes untouched.
    return handover.then(() => handle(request) as Promise<Reply>);
  };
}
