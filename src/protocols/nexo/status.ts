import type { Timer } from '../../runtime/clock.ts';
import { Listed, type Summary } from '../../ledger/entry.ts';
import type { Ledger } from '../../pipeline/recorder.ts';
import type { Monitor } from '../../monitoring/monitor.ts';
import { type StatusResult, STATUS_CALL_MS } from '../../pipeline/poller.ts';
import { type Route, relay } from '../../transport/relay.ts';
import { resolve } from '../../ledger/resolution.ts';
import { listIfUndelivered } from '../../ledger/transitions.ts';
import { type StatusTemplate, pathFor } from './status-url.ts';

const LOOK_FOR_UNKNOWNS_MS = 2000;

export const FINAL_CODES = ['APPR', 'DECL', 'PART', 'TECH'];

/** Resolves unknown advices by asking the acquirer's own look-up (U3). */
export class StatusInquirer {
  private watched = new Set<number>();
  private timer: Timer | undefined;
  private stopped = false;

  constructor(
    private readonly template: StatusTemplate,
    private readonly route: Route,
    private readonly ledger: Ledger,
    private readonly monitor: Monitor,
  ) {
    void this.look();
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
    this.route.upstream.close();
  }

  watch(id: number, key: string | null, summary: Summary): void {
    const path = pathFor(this.template, summary);
    if (key === null || path === undefined || this.watched.has(id)) return;
    this.watched.add(id);
    this.ledger.poller.watch({
      id,
      keys: [key],
      ask: () => this.ask(path, summary),
      absentAfterMs: this.route.holdMs,
      onAbsent: (match, entry) =>
        resolve(match, entry, { action: 'not_processed' }, { by: 'statusUrl', reason: 'absent twice in a row' }),
    });
  }

  /** Finds those left by an earlier run or by another replica. */
  private async look(): Promise<void> {
    try {
      const listed = new Set<number>();
      for await (const row of this.ledger.store.summaries({ listed: Listed.unknown })) {
        listed.add(row.id);
        this.watch(row.id, row.key, row);
      }
      this.watched = new Set([...this.watched].filter((id) => listed.has(id)));
    } catch {
      // The store reports its own faults.
    }
    if (!this.stopped) this.timer = this.route.clock.after(LOOK_FOR_UNKNOWNS_MS, () => void this.look());
  }

  private async ask(path: string, summary: Summary): Promise<StatusResult> {
    const request = { method: 'GET', path, headers: ['Accept', 'application/json'], body: Buffer.alloc(0) };
    const relayed = await relay(this.route, request, STATUS_CALL_MS);
    const { reply } = relayed;
    const { outcome, rspn } = relayed.kind === 'replied' && reply.status === 200 ? answerIn(relayed.reply.content) : {};
    const code = FINAL_CODES.find((known) => known === rspn);
    const found = outcome === 'absent' ? 'absent' : outcome === 'processed' && code ? 'processed' : 'nothing';
    this.monitor.log.info(
      { poi: summary.poi, xchgId: summary.xchgId, txRef: summary.txRef, status: reply.status, found },
      'status call',
    );
    if (found !== 'processed' || !code) return { kind: found === 'absent' ? 'absent' : 'silent' };
    const resolution = { action: 'processed', code, retentionMs: this.ledger.retentionMs } as const;
    return {
      kind: 'final',
      record(match, entry) {
        resolve(match, entry, resolution, { by: 'statusUrl', reason: `processed, ${code}` });
        listIfUndelivered(match, entry, () => true);
      },
    };
  }
}

function answerIn(content: Buffer): { outcome?: unknown; rspn?: unknown } {
  try {
    return (JSON.parse(new TextDecoder().decode(content)) as object | null) ?? {};
  } catch {
    return {};
  }
}
