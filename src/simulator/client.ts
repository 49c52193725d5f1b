import { type IncomingHttpHeaders, request } from 'node:http';
import { request as secureRequest } from 'node:https';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { type SecureContextOptions, connect as connectTls } from 'node:tls';
import { addressOf, usesFrames, usesTls } from '../transport/dialer.ts';
import { FrameReader, frame } from '../transport/frames/framing.ts';

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  text: string;
  /** The `Rspn` or `RjctRsn`, or with no nexo answer the HTTP status, or `closed`. */
  code: string;
}

export interface PostOptions {
  method?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  tls?: SecureContextOptions;
  /** Closes the sending side after a frame, so that no nexo answer shows at once as a close. */
  halfCloses?: boolean;
}

function answerOf(status: number, headers: IncomingHttpHeaders, body: Buffer): Answer {
  const text = body.toString();
  return {
    status,
    headers,
    body,
    text,
    code: /[<:](?:Rspn|RjctRsn)>([A-Z]{4})</.exec(text)?.[1] ?? String(status || 'closed'),
  };
}

/** Sends one message as a terminal does, on a connection of its own. */
export function post(url: string, message: string | Buffer, options: PostOptions = {}): Promise<Answer> {
  const target = new URL(url);
  if (usesFrames(target)) return sendFrame(target, Buffer.from(message), options);
  const { method = 'POST', signal, tls } = options;
  const headers = { 'Content-Type': 'application/xml', ...options.headers };
  return new Promise((resolve, reject) => {
    (usesTls(target) ? secureRequest : request)(url, { ...tls, method, headers, signal, agent: false }, (response) => {
      buffer(response).then((body) => resolve(answerOf(response.statusCode ?? 0, response.headers, body)), reject);
    })
      .on('error', reject)
      .end(message);
  });
}

async function sendFrame(url: URL, message: Buffer, { tls, signal, halfCloses }: PostOptions): Promise<Answer> {
  const options = { ...addressOf(url), ...tls, signal };
  const socket = usesTls(url) ? connectTls(options) : connect(options);
  socket.write(frame(message));
  if (halfCloses) socket.end();
  const reader = new FrameReader();
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    reader.push(chunk);
    for (let reply = reader.next(); Buffer.isBuffer(reply); reply = reader.next())
      if (reply.length > 0) return answerOf(200, {}, reply);
  }
  return answerOf(0, {}, Buffer.alloc(0));
}
