import type { Page, Period } from '../store/search.ts';
import type { Books } from './books.ts';
import { type Rows, csv } from './formats.ts';

export interface AuditLine {
  id: number;
  time: string;
  action: string;
  user: string;
  by: string | null;
  reason: string;
  entry: number | null;
  details: Record<string, string | number | null>;
  hash: string;
}

export interface AuditFilter extends Period {
  entry?: number | undefined;
}

export async function* auditTrail(_books: Books, _filter: AuditFilter): AsyncGenerator<AuditLine> {}

export async function auditPage(
  _books: Books,
  _filter: AuditFilter,
  _page: Page,
): Promise<{ lines: AuditLine[]; hasMore: boolean }> {
  return { lines: [], hasMore: false };
}

export async function verifyTrail(
  _books: Books,
): Promise<{ records: number; faults: string[]; first?: AuditLine; last?: AuditLine | undefined }> {
  return { records: 0, faults: ['not built yet'] };
}

export function auditCsv(lines: Rows<AuditLine>): AsyncGenerator<string> {
  return csv(lines, ['id'], ({ id }) => [id]);
}
export const auditTable = auditCsv;
