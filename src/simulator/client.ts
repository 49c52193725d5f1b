import { type IncomingHttpHeaders, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  text: string;
  /** The `Rspn` or `RjctRsn`, or with no nexo answer the HTTP status. */
  code: string;
}

export interface PostOptions {
  method?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export function answerOf(status: number, headers: IncomingHttpHeaders, body: Buffer): Answer {
  const text = body.toString();
  return { status, headers, body, text, code: /[<:](?:Rspn|RjctRsn)>([A-Z]{4})</.exec(text)?.[1] ?? String(status) };
}

/** Sends one message as a terminal does, on a connection of its own. */
export function post(url: string, message: string | Buffer, options: PostOptions = {}): Promise<Answer> {
  const { method = 'POST', signal } = options;
  const headers = { 'Content-Type': 'application/xml', ...options.headers };
  return new Promise((resolve, reject) => {
    request(url, { method, headers, signal, agent: false }, (response) => {
      buffer(response).then((body) => resolve(answerOf(response.statusCode ?? 0, response.headers, body)), reject);
    })
      .on('error', reject)
      .end(message);
  });
}
