import { within } from '../../runtime/clock.ts';
import type { Handled } from '../protocol.ts';
import type { Ledger } from '../../pipeline/recorder.ts';
import type { MessageLabel } from '../../monitoring/monitor.ts';
import { relay } from '../../transport/relay.ts';
import type { Keys } from '../../store/store.ts';
import type { Inbound } from '../../transport/wire.ts';
import type { NexoContext } from './context.ts';
import { classifyRequestReply } from './classify.ts';
import { type Message, plainNumber } from './message.ts';
import { ALREADY_RECEIVED, rejected } from './replies.ts';
import { value } from './xml/reader.ts';

/** The longest that a request waits for the store (D4). */
const STORE_BUDGET_MS = 15;

/** Messages other than advices that get a duplicate check (D2, D3). */
export function isCheckedRequest({ name }: Message): boolean {
  return name !== 'AccptrDgnstcReq' && (name.endsWith('Req') || name.endsWith('Advc'));
}

/** The text that two copies of one request share (D1), or undefined if the request cannot be compared. */
export function copyOf(message: Message): string | undefined {
  const { xml, body, header } = message;
  if (!body || header.createdAt === undefined || xml.fault !== undefined) return undefined;
  // The body is not parsed: it ends at the last tag of its name.
  const end = xml.source.lastIndexOf(`</${body.qualifiedName}`);
  if (end < body.contentStart) return undefined;
  const { initiator, function: messageFunction = '', exchangeId = '', counter = '0', createdAt } = header;
  const sender = value(initiator, 'Id') ?? '';
  const content = xml.source.slice(xml.startOf(body), end);
  return `${sender}\0${messageFunction}\0${plainNumber(exchangeId)}\0${plainNumber(counter)}\0${createdAt}\0${content}`;
}

/** Refuses an exact copy, and sends anything else to the host, whatever state the store is in. */
export async function exchangeRequest(
  context: NexoContext,
  label: MessageLabel,
  mark: Keys | undefined,
  request: Inbound,
): Promise<Handled> {
  const { ledger, clock, monitor } = context;
  const marking = ledger && mark && placeMark(context, ledger, mark);
  const isNew = marking instanceof Promise ? await marking : marking;
  if (isNew === false && context.observes) return { ...(await relay(context, request)), decision: 'duplicate' };
  if (isNew === false) return rejected(clock, request, 'DPMG', ALREADY_RECEIVED);
  if (isNew === undefined) monitor.count('unchecked_requests');

  const relayed = await relay(context, request);
  const { reply, hostMs } = relayed;
  const outcome = relayed.kind === 'replied' ? classifyRequestReply(relayed.reply) : relayed.kind;
  monitor.hostEnded(label, outcome, hostMs);
  if (mark && (outcome === 'unsent' || outcome === 'refused')) ledger?.store.removeMark(mark, 'request');
  const cause = relayed.kind === 'replied' ? undefined : relayed.cause;
  return { decision: outcome === 'unsent' ? 'unavailable' : 'forwarded', reply, hostMs, outcome, cause };
}

/** Undefined if the store cannot say in time. */
function placeMark(
  { clock }: NexoContext,
  { store, retentionMs }: Ledger,
  mark: Keys,
): boolean | undefined | Promise<boolean | undefined> {
  try {
    const marking = store.addMark(mark, 'request', retentionMs);
    return typeof marking === 'boolean' ? marking : within(clock, STORE_BUDGET_MS, marking).catch(() => undefined);
  } catch {
    return undefined;
  }
}
