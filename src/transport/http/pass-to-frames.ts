import { type Route, relay } from '../relay.ts';
import { headerValue, noAnswer } from '../wire.ts';
import { MAX_FRAME_BYTES } from '../frames/framing.ts';
import { BufferList } from '../buffer-list.ts';
import { isCompressed, payloadOf } from '../inflate.ts';
import type { Passage, PassThrough } from './pass-through.ts';

/** Passes HTTP requests to a host that speaks frames. A frame starts with its length, so nothing can be streamed. */
export function passToFrames(route: Route): PassThrough {
  return async (passage) => {
    const { request, response, headers } = passage;
    const body = passage.body ?? (await wholeBody(passage));
    if (!Buffer.isBuffer(body)) return passage.reply(body);
    if (body.length === 0)
      return passage.reply(noAnswer(501, 'the host takes only messages, and this request has none'));
    const encoding = headerValue(headers, 'content-encoding');
    const payload = await payloadOf(body, encoding);
    if (payload.cut && isCompressed(encoding)) return passage.reply(noAnswer(415, 'send this message uncompressed'));
    const onHangUp = (listener: () => void): void => void response.once('close', listener);
    const relayed = await relay(route, {
      method: request.method ?? '',
      path: request.url ?? '',
      headers,
      ...payload,
      onHangUp,
    });
    passage.reply(relayed.reply);
  };
}

async function wholeBody({ request, buffer }: Passage): Promise<Buffer | ReturnType<typeof noAnswer>> {
  const chunks = new BufferList();
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if (chunks.length > MAX_FRAME_BYTES) return noAnswer(413, `a frame may be at most ${MAX_FRAME_BYTES} bytes`);
      if (!buffer(chunk.length)) return noAnswer(503, 'too many large messages at once');
    }
  } catch {
    return noAnswer(400, 'the request did not arrive whole');
  }
  return chunks.whole();
}
