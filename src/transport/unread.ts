import type { ListenerContext } from './listener.ts';
import type { NameSearch } from './wire.ts';

/** A message that passes unread. It is counted once: as `unprotected` if it may hold an advice, or as `passed` (I6). */
export class UnreadMessage {
  private readonly search: NameSearch | undefined;
  private isCounted = false;

  constructor(
    private readonly context: ListenerContext,
    private readonly peer: string,
  ) {
    this.search = context.protocol.searchFor?.('advice');
  }

  /** As far as it has come. */
  get holdsAdvice(): boolean {
    return this.search?.holdsName() === true;
  }

  add(piece: Buffer): void {
    if (!this.isCounted) this.search?.add(piece);
  }

  /** `obstacle` says why it could not all be searched. */
  end(obstacle?: string): void {
    if (this.isCounted) return;
    this.isCounted = true;
    const { search, peer } = this;
    const { monitor } = this.context;
    const cause = this.holdsAdvice ? "it holds an advice's element name" : search && obstacle;
    monitor.decided('other', cause === undefined ? 'passed' : 'unprotected');
    if (cause !== undefined)
      monitor.log.warn({ message: 'other', decision: 'unprotected', peer, cause }, 'unprotected');
  }
}
