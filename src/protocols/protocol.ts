import type { Entry, IncomingRecord, MatchView } from '../ledger/entry.ts';
import type { HeldResponse, Identity, Keyring, Keys } from '../ledger/identity.ts';
import type { Outcome } from '../ledger/outcome.ts';
import type { Summary } from '../ledger/summary.ts';
import type { Decision, MessageLabel } from '../monitoring/monitor.ts';
import type { Copy, Inbound, MessageFormat } from '../transport/handler.ts';
import type { HostReply, Outbound, Reply } from '../transport/wire.ts';
import type { Handled, Sent } from './handled.ts';

/** All that the pipeline asks of nexo and of QOSPAY. A protocol changes no entry and sends nothing to the host. */
export interface Protocol<Message extends RecordedMessage = RecordedMessage, Answer = unknown> extends MessageFormat {
  /** How long a sender is kept waiting for another attempt's outcome. */
  readonly waitMs: number;
  readonly batches?: BatchProtocol;
  /** Undefined for what passes untouched. There is no keyring while the store cannot be opened (S4). */
  read(request: Inbound, keyring: Keyring | undefined): Reading<Message> | undefined;
  /** Pure. It runs inside the store's atomic step, and again whenever the match may have changed. */
  decide(message: Message, match: MatchView, history: History): Action<Answer>;
  /** `mayBeRepeat` says that the message was sent before, or that the store may have forgotten whether it was (S5). */
  classify(message: Message, reply: HostReply, mayBeRepeat: boolean): Outcome;
  /** For a further copy that observe mode forwarded with no entry, where `classify` would learn from the reply. */
  classifyCopy?(message: Message, reply: HostReply): Outcome;
  reply(message: Message, ending: Ending<Answer>): Promise<Handled>;
  /** How to ask about an unknown entry, if that can be done. After a restart there is no message. */
  statusCall(summary: Summary, message?: Message): StatusCall | undefined;
  /** Only a protocol that has this is ever kept for delivery (K1). The objection quotes nothing. */
  checkForKeeping?(message: Message): Promise<{ isVerified: boolean } | { objection: string }>;
  /** What a request says of the sale that it asks to cancel, if it is such a request (K4). */
  saleCancelledBy?(request: Inbound): Promise<Summary> | undefined;
}

export type BatchSide = 'request' | 'reply';

/** How to read batch transfers (M3). */
export interface BatchProtocol {
  /** Throws if the rest cannot be read. */
  read(copy: Copy, side: BatchSide): AsyncIterable<BatchItem[]>;
  /** Whether a reply that is no batch's response proves that the host processed nothing. */
  isRefusal(status: number, reply: Copy): boolean;
  repeatsAdvices(poi: string | null): boolean;
}

/** Data sets are numbered from zero, and each follows its own entries. */
export type BatchItem =
  | { kind: 'entry'; dataSet: number; number: string | null; summary: Summary }
  /** Of a response, for an entry that was not accepted. */
  | ({ kind: 'result'; dataSet: number; number: string | null; code: string } & Pick<Summary, 'txRef' | 'txTime'>)
  | { kind: 'data_set'; id: string; name: string; code: string | undefined };

export type Reading<Message> = RecordedReading<Message> | UnrecordedRequest;

export interface RecordedReading<Message> {
  kind: 'recorded';
  label: MessageLabel;
  /** Most of the work is left to this, which can then wait behind authorisations (H14). */
  load(mustWait?: boolean): Promise<Message | Refusal>;
}

/** An advice or a payment: a message that must reach the host at most once. */
export interface RecordedMessage {
  readonly record: IncomingRecord;
  readonly identity: Identity;
  /** The duplicate mark of this transmission, if it needs one (D1). */
  readonly mark?: Keys | undefined;
  /** Its credential once all checks are in. Those need not be over before it is sent. */
  readonly checkedCredential?: (() => Promise<string | null>) | undefined;
}

/** A message that cannot be recorded, and so is not sent. */
export interface Refusal {
  handled: Handled;
  summary?: Summary;
  /** Set if it belongs on the worklist. `id` is the same for its retransmissions. */
  note?: { id: string; state: 'unsent' | 'unreadable'; retransmissionTime: string | null };
}

/** A message that gets no entry, such as an authorisation. */
export interface UnrecordedRequest {
  kind: 'request';
  label: MessageLabel;
  fields: Partial<Summary>;
  /** Set if an exact copy is refused (D1). There is no mark while the store cannot be opened. */
  copies?: { mark: Keys | undefined; refuse(): Handled };
  /** How often it may be sent again after a network error (Q7). */
  retries: number;
  classify(reply: HostReply): Outcome['kind'];
}

/** What has happened to a message since it arrived. */
export interface History {
  /** Its duplicate mark was there already. */
  readonly isCopy: boolean;
  /** A failing store may have turned an earlier try away, of which it has no entry yet. */
  readonly wasTurnedAway: boolean;
  readonly isWaiting: boolean;
  /** When it was first decided, on the store's clock. */
  readonly since?: number | undefined;
  readonly lastAction?: Action<unknown>;
  readonly lastSent?: Sent;
  readonly status?: StatusResult;
}

/** What the rules want done. `entry` is the held one that the message is a further copy of. */
export type Action<Answer> = { lateOriginalOf?: Entry } & (
  | { kind: 'send'; entry?: undefined }
  /** The host has shown that it does not have the message (Q4). */
  | { kind: 'resend'; entry: Entry }
  | { kind: 'wait'; entry: Entry }
  /** Make the status call now, and decide again with its result. */
  | { kind: 'ask_status'; entry: Entry }
  | { kind: 'answer'; entry?: Entry | undefined; decision: Decision; answer: Answer }
);

/** Why a message gets its reply now. */
export type Ending<Answer> =
  | { kind: 'answer'; answer: Answer }
  | { kind: 'sent'; sent: Sent }
  /** The sender's wait is over, and the outcome is not known. */
  | { kind: 'still_open'; entry?: Entry }
  | { kind: 'store_failed' };

export interface StatusCall {
  request: Outbound;
  /** Set if two *absent* results in a row release the entry. Only those this long after it was sent count (U3). */
  releasesAfterMs?: number;
  /** There is no reply after a network error. */
  classify(reply: HostReply | undefined): StatusResult;
}

export type StatusResult =
  /** It proves nothing. `refusal` is the host's reply, if that was to refuse the sender's token. */
  | { kind: 'silent'; refusal?: Reply }
  | { kind: 'absent' }
  | { kind: 'exists' }
  /** The host has another message under this one's reference (Q6). */
  | { kind: 'conflict' }
  /** With no response to keep, the entry is resolved as an operator would resolve it. */
  | { kind: 'final'; code: string; keep?: HeldResponse };
