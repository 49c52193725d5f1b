import pLimit from 'p-limit';
import type { Settings } from '../config/schema.ts';
import { type Books, openBooks } from '../operations/books.ts';
import type { Clock } from '../runtime/clock.ts';

/** Open only while a request needs them, so that the console never holds a store that is being restored or upgraded. */
export class SharedBooks {
  private books: Books | undefined;
  private users = 0;
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  async use<T>(work: (books: Books) => Promise<T>): Promise<T> {
    const books = await this.inTurn(async () => {
      this.books ??= await openBooks(this.settings, this.clock);
      this.users += 1;
      return this.books;
    });
    const release = async (): Promise<void> => {
      if (--this.users > 0) return;
      this.books = undefined;
      await books.close();
    };
    return work(books).finally(() => this.inTurn(release));
  }
}
