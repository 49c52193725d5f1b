import type { Candidate } from '../../ledger/incoming-record.ts';
import type { Entry } from '../../ledger/entry.ts';
import type { Ledger } from '../../pipeline/recorder.ts';
import { type StatusResult, STATUS_CALL_MS } from '../../pipeline/poller.ts';
import { type Relayed, relay } from '../../transport/relay.ts';
import { answer } from '../../ledger/transitions.ts';
import type { HeaderList, Outbound } from '../../transport/wire.ts';
import type { Callers } from './tokens.ts';
import { CONFLICT } from './decide.ts';
import { type Status, readStatus } from './classify.ts';
import type { Payment } from './payment.ts';
import type { QospayContext } from './settings.ts';

/** Asks QOSPAY about one reference. It keeps the caller's token, in memory, and nothing else of the request. */
export class StatusCall {
  private readonly request: Outbound;
  private readonly payment: Pick<Payment, 'reference' | 'amount'>;

  constructor(
    private readonly context: QospayContext,
    { reference, amount }: Payment,
    headers: HeaderList,
  ) {
    const path = context.settings.statusPath.replace('{transRef}', () => encodeURIComponent(reference));
    const withoutContent = headers.filter((_, index) => !/^content-/i.test(headers[index - (index % 2)] ?? ''));
    this.request = { method: 'GET', path, headers: withoutContent, body: Buffer.alloc(0) };
    this.payment = { reference, amount };
  }

  async ask(): Promise<{ relayed: Relayed; status: Status }> {
    const relayed = await relay(this.context, this.request, STATUS_CALL_MS);
    return {
      relayed,
      status:
        relayed.kind === 'replied'
          ? readStatus(relayed.reply, this.payment, this.context.settings)
          : { kind: 'silent' },
    };
  }

  /** Has the poller ask from now on, with this token in place of any earlier one (Q4, Q5). */
  poll(ledger: Ledger, { identity, credential }: Candidate, { id }: Entry, callers: Callers): void {
    const onFinding = callers.waker(id);
    const ask = async (): Promise<StatusResult> => {
      const { status } = await this.ask();
      this.context.monitor.log.info({ txRef: this.payment.reference, found: status.kind }, 'status call');
      if (status.kind !== 'silent') callers.noteToken(credential ?? '', status.kind !== 'token_refused');
      if (status.kind === 'token_refused') return { kind: 'silent' };
      if (status.kind === 'conflict')
        return { kind: 'final', record: (match, entry) => match.change(entry, { code: CONFLICT }) };
      if (status.kind !== 'final') return { kind: status.kind === 'pending' ? 'exists' : status.kind };
      return {
        kind: 'final',
        record: (match, entry) =>
          answer(match, entry, {
            code: status.code,
            response: identity.seal(entry.key, status.keep),
            expiresAt: match.nowMs + ledger.retentionMs,
          }),
      };
    };
    ledger.poller.watch({ id, keys: identity.keys, ask, absentAfterMs: 0, onFinding }, { urged: true });
  }
}
