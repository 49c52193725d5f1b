import type { HeldResponse } from '../../ledger/identity.ts';
import type { Decision } from '../../monitoring/monitor.ts';
import { type Clock, isoTime } from '../../runtime/clock.ts';
import type { Inbound } from '../../transport/handler.ts';
import { type Reply, headerValue, noAnswer } from '../../transport/wire.ts';
import type { Handled } from '../handled.ts';
import { type Advice, shortHash } from './advice.ts';
import {
  type Composed,
  type Echo,
  type RejectionReason,
  composeRejection,
  composeResponse,
  documentOf,
} from './compose.ts';
import { run } from './large/thread.ts';
import { echoFor } from './read-request.ts';
import { type Layer, wrap } from './wrappers/layer.ts';
import { usualReplyAction } from './wrappers/soap.ts';
import { inAscii } from './xml/escaping.ts';

const DECISION_FOR: Record<RejectionReason, Decision> = {
  IMSG: 'over_limit',
  PARS: 'invalid',
  DPMG: 'duplicate',
  SECU: 'invalid',
};

export interface Asked {
  request: Inbound;
  advice: Advice;
  /** Set where the advice does not show how the host would wrap a reply (I5). */
  form: string | undefined;
}

/** What the proxy answers a POI itself. */
export class Replies {
  /** The `wsa:Action` of the host's responses, by that of the requests. */
  private readonly hostActions = new Map<string, string>();
  /** How the host last wrapped its response to each form of advice, for answers that it did not write itself (U2). */
  private readonly hostWrappers = new Map<string, HostWrapper>();

  constructor(private readonly clock: Clock) {}

  /** The host's own response, with the counter of the retransmission that it answers. */
  async replayed({ counterText, wrapper }: Advice, { label, content }: HeldResponse): Promise<Reply> {
    const body = await run(content.length, 'replay', content, label, counterText, this.now, wrapper?.messageId);
    return replyOf({ label, content: body });
  }

  /** A response that the host did not write. Undefined while it is not known how the host would wrap it (I5). */
  synthesise({ request, advice, form }: Asked, code: string): Reply | undefined {
    if (form !== undefined) {
      const wrapper = this.hostWrappers.get(form);
      return wrapper && replyOf(this.synthesiseIn(wrapper, request, advice, code));
    }
    const echo = echoFor(request);
    return this.xmlReply(request, 200, echo, composeResponse(echo, advice.type, code, this.now));
  }

  /** A response that the host did not write, wrapped as the host would wrap it. */
  synthesiseIn({ contentType, layers }: HostWrapper, request: Inbound, advice: Advice, code: string): HeldResponse {
    const response = composeResponse(echoFor(request), advice.type, code, this.now);
    if (layers.length === 0) return { label: contentType, content: Buffer.from(inAscii(documentOf(response))) };
    const { name, declaration, content } = response;
    const element = Buffer.from(inAscii(`<${name}${declaration}>${content}</${name}>`));
    return { label: contentType, content: wrap(layers, element, advice.wrapper?.messageId) };
  }

  /** Where it is not known how the host would wrap a rejection, there is no nexo answer (I5). */
  rejected(request: Inbound, reason: RejectionReason, cause: string): Handled {
    const echo = echoFor(request);
    const reply =
      echo.envelope === 'unknown'
        ? noAnswer(400, `${reason}: ${cause}`)
        : this.xmlReply(request, 400, echo, composeRejection(echo, reason, cause, this.now));
    return { decision: DECISION_FOR[reason], reply, cause };
  }

  duplicate(request: Inbound): Handled {
    return this.rejected(request, 'DPMG', 'this message has already been received');
  }

  learnWrapper(form: string, { contentType, layers }: HostWrapper): void {
    // One that holds a value, such as a booking number or a session, is not for another advice (H10).
    if (layers.every(holdsNoValue)) remember(this.hostWrappers, form, { contentType, layers: layers.map(copyOf) });
  }

  learnAction(request: Inbound, action: string): void {
    const asked = actionIn(echoFor(request));
    // A part of a string would keep the whole response alive.
    if (asked) remember(this.hostActions, formOf(request, asked), Buffer.from(action).toString());
  }

  /** In the XML media type that the POI used. */
  private xmlReply(request: Inbound, status: number, echo: Echo, message: Composed): Reply {
    const asked = /^\s*(text\/xml|application\/soap\+xml)/i.exec(headerValue(request.headers, 'content-type') ?? '');
    const mediaType = asked?.[1]?.toLowerCase() ?? 'application/xml';
    const envelope = typeof echo.envelope === 'string' ? undefined : echo.envelope;
    const body = Buffer.from(documentOf(message, envelope, this.actionFor(request, echo, message)));
    return { status, headers: ['Content-Type', `${mediaType}; charset=utf-8`], body };
  }

  /** A rejection is no SOAP fault, so it has a response's action. Where a namespace serves as one, so does the reply's. */
  private actionFor(request: Inbound, echo: Echo, reply: Composed): string | undefined {
    const asked = actionIn(echo);
    if (!asked) return reply.namespace;
    return (
      this.hostActions.get(formOf(request, asked)) ??
      (asked === echo.namespace ? reply.namespace : usualReplyAction(asked))
    );
  }

  private get now(): string {
    return isoTime(this.clock.wallMs());
  }
}

function actionIn({ envelope }: Echo): string | undefined {
  return typeof envelope === 'string' ? undefined : envelope.addressing?.action;
}

function formOf({ path }: Inbound, action: string): string {
  return shortHash(`${action} ${path.split('?', 1)[0]}`);
}

export function replyOf({ label: contentType, content }: HeldResponse): Reply {
  return { status: 200, headers: contentType === '' ? [] : ['Content-Type', contentType], body: content };
}

const MAX_FORMS = 64;
const MAX_WRAPPER_BYTES = 8 * 1024;

/** What a wrapper may hold and still say nothing of one exchange. */
const STRUCTURE = new RegExp(
  [
    String.raw`<\?xml[^<>]*>`,
    String.raw`<(?:[\w.-]+:)?(?:Action|RelatesTo|MessageID|To)(?:\s[^<>]*)?>[^<]*`,
    String.raw`</?[\w.:-]+(?:\s+(?:xmlns(?::[\w.-]+)?|(?:[\w.-]+:)?(?:type|encodingStyle|href))=(?:"[^"]*"|'[^']*'))*\s*/?>`,
    String.raw`^[\w.%-]+=$`,
  ].join('|'),
  'gim',
);

/** The wrappers around a response of the host, outermost first. A bare document has none. */
export interface HostWrapper {
  contentType: string;
  layers: readonly Layer[];
}

/** Only the latest forms are kept, since senders choose them. */
function remember<Value>(byForm: Map<string, Value>, form: string, value: Value): void {
  byForm.delete(form);
  if (byForm.size >= MAX_FORMS) byForm.delete(byForm.keys().next().value ?? '');
  byForm.set(form, value);
}

function holdsNoValue({ before, after, coding }: Layer): boolean {
  if (before.length + after.length > MAX_WRAPPER_BYTES) return false;
  if (coding.kind === 'part' && coding.hasNotes) return false;
  const around = coding.kind === 'part' ? coding.contents.toSpliced(coding.index, 1) : [before, after];
  return around.join('\n').replace(STRUCTURE, '').trim() === '';
}

/** A part of a buffer would keep the whole response alive. */
function copyOf({ before, after, coding }: Layer): Layer {
  const own = coding.kind === 'part' ? { ...coding, contents: [] } : coding;
  return { before: Buffer.from(before), after: Buffer.from(after), coding: own, name: '' };
}
