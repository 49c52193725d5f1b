import { causeOf } from '../../../runtime/cause.ts';
import type { Monitor } from '../../../monitoring/monitor.ts';
import {
  type Exchange,
  type HeaderList,
  type Payload,
  SMALL_MESSAGE_BYTES,
  headerValue,
} from '../../../transport/wire.ts';
import type { Echo } from '../echo.ts';
import { exchangeOf } from '../exchange.ts';
import { BATCH, Message, adviceTypeOf, asciiFromUtf16, findMessage, findInStart } from '../message.ts';
import { namesAdvice } from '../name-search.ts';
import { type ReplyReading, readReply } from '../read-reply.ts';
import { type RequestReading, echoIn, readRequest, readWholeRequest } from '../read-request.ts';
import { isCheckedRequest } from '../request.ts';
import { isLarge, run } from './thread.ts';

type Received = Payload & { headers?: HeaderList };

function typeIn(headers: HeaderList | undefined): string | undefined {
  return headers && headerValue(headers, 'content-type');
}

/** Reads small messages when asked, and large ones beforehand, in another thread (H14). */
export class Readings {
  private readonly requests = new WeakMap<Buffer, RequestReading>();
  private readonly replies = new WeakMap<Buffer, ReplyReading>();
  /** A small advice response, from when it is matched with its request until it is classified. */
  private readonly responses = new WeakMap<Buffer, Message>();

  constructor(private readonly monitor: Monitor) {}

  prereadRequest({ content, truncated, headers }: Received): Promise<void> | undefined {
    if (!isLarge(content.length)) return undefined;
    const type = typeIn(headers);
    const first = findInStart(content, SMALL_MESSAGE_BYTES, type);
    const isBare = first instanceof Message && first.isBare && !adviceTypeOf(first);
    if (first === 'foreign' || (isBare && !isCheckedRequest(first))) {
      this.requests.set(content, { kind: 'other', exchange: isBare ? exchangeOf(first) : undefined });
      return undefined;
    }
    // Its copy is read aside, and the start need not be parsed twice.
    if (truncated && first instanceof Message && first.name === BATCH && !namesAdvice(content))
      return void this.requests.set(content, { kind: 'other', exchange: exchangeOf(first) });
    // A request is parsed only as far as its reference, so it need not wait behind an advice.
    if (isBare && !asciiFromUtf16(content.subarray(0, 4)) && exchangeOf(first).txRef !== undefined) return undefined;
    return run(content.length, 'readWholeRequest', content, truncated, type)
      .catch(this.instead(() => readWholeRequest(content.subarray(0, SMALL_MESSAGE_BYTES), 'no_room', type)))
      .then((reading) => void this.requests.set(content, reading));
  }

  prereadReply({ content, headers }: Received): Promise<void> | undefined {
    if (!isLarge(content.length) || this.replies.has(content)) return undefined;
    const type = typeIn(headers);
    const first = findInStart(content, SMALL_MESSAGE_BYTES, type);
    const exchange = first instanceof Message ? exchangeOf(first) : undefined;
    const unread: ReplyReading = { kind: 'none', isUnclear: first !== 'foreign', blamesSender: false, exchange };
    if (first === 'foreign') return void this.replies.set(content, unread);
    // Of a request's response, only whose it is matters.
    if (first instanceof Message && !/Advc|Rjctn/.test(first.name) && exchange?.txRef !== undefined) {
      const { name, header } = first;
      const rest = { fault: 'it was not read', isSensitive: true, isPlain: false };
      return void this.replies.set(content, {
        kind: 'message',
        name,
        exchangeId: header.exchangeId,
        exchange,
        ...rest,
      });
    }
    return run(content.length, 'readWholeReply', content, type)
      .catch(this.instead(() => unread))
      .then((reading) => void this.replies.set(content, reading));
  }

  request({ content, truncated, headers }: Received): RequestReading {
    return this.preread(this.requests, content) ?? readRequest(content, truncated, typeIn(headers));
  }

  reply({ content, headers }: Received, needsTrailer: boolean): ReplyReading {
    const message = this.responses.get(content);
    this.responses.delete(content);
    const type = typeIn(headers);
    return (
      this.preread(this.replies, content) ??
      readReply(message ?? findMessage(content, type), content, type, needsTrailer)
    );
  }

  echo({ content, headers }: Received): Echo {
    return this.preread(this.requests, content)?.echo ?? echoIn(content, typeIn(headers));
  }

  /** Of a large message that has not been read beforehand, only the start counts. */
  exchange(content: Buffer, headers?: HeaderList): Exchange | undefined {
    const known = this.preread(this.requests, content) ?? this.preread(this.replies, content);
    if (known) return known.exchange;
    const isWhole = !isLarge(content.length) && !asciiFromUtf16(content);
    const type = typeIn(headers);
    const message = isWhole ? findMessage(content, type) : findInStart(content, SMALL_MESSAGE_BYTES, type);
    if (!(message instanceof Message)) return undefined;
    if (isWhole && message.name.endsWith('AdvcRspn')) this.responses.set(content, message);
    return exchangeOf(message);
  }

  private preread<Reading>(readings: WeakMap<Buffer, Reading>, content: Buffer): Reading | undefined {
    return isLarge(content.length) ? readings.get(content) : undefined;
  }

  private instead<Reading>(fallback: () => Reading): (error: unknown) => Reading {
    return (error) => {
      this.monitor.log.error({ cause: causeOf(error) }, 'a large message could not be read');
      return fallback();
    };
  }
}
