import type { Books } from '../operations/books.ts';
import { findPage } from '../operations/find.ts';

/** As many advices as can be gone through one by one within a page's time. */
export const REACH = 200_000;

/** When the latest `REACH` advices of a period begin, or undefined if it has no more than that. */
export async function startOfReach(
  books: Books,
  { sinceMs, untilMs }: { sinceMs?: number | undefined; untilMs?: number | undefined },
): Promise<number | undefined> {
  const [line] = (await findPage(books, { sinceMs, untilMs }, { offset: REACH, limit: 1 })).lines;
  return line && Date.parse(line.arrivedAt);
}
