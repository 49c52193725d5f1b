import type { HeldResponse } from '../../ledger/identity.ts';
import { type HostReply, type Reply, headerValue } from '../../transport/wire.ts';

const JSON_TYPE = ['Content-Type', 'application/json'];

export const ALREADY_EXISTS = 'Payment reference already exists';

/** Where a final reply came from, if not from the payment's own response. */
type Source = 'response' | 'status' | 'operator';

/** An error of the proxy's own, in QOSPAY's envelope. */
export function envelope(status: number, message: string, headers: string[] = []): Reply {
  const body = { success: false, responseCode: String(status), message, data: null };
  return {
    status,
    headers: [...JSON_TYPE, 'Nexo-Once-Source', 'proxy', ...headers],
    body: Buffer.from(JSON.stringify(body)),
  };
}

/** What is stored for replays: the status, the content type and the content, and none of the other headers. */
export function keep(source: Source, status: number, { headers, content }: HostReply): HeldResponse {
  return { label: `${status} ${source} ${headerValue(headers, 'content-type') ?? ''}`, content };
}

export function kept({ label, content }: HeldResponse): Reply {
  const [status, source = '', ...type] = label.split(' ');
  const headers = type.join('') === '' ? [] : ['Content-Type', type.join(' ')];
  if (source !== 'response') headers.push('Nexo-Once-Source', source);
  return { status: Number(status), headers, body: content };
}

/** For a payment that an operator has resolved, in the shape of a status document. */
export function resolved(transRef: string, status: string, succeeded: boolean): Reply {
  const body = {
    success: succeeded,
    responseCode: succeeded ? '00' : '422',
    message: 'Resolved by an operator',
    data: { status, transRef },
  };
  return {
    status: succeeded ? 200 : 422,
    headers: [...JSON_TYPE, 'Nexo-Once-Source', 'operator'],
    body: Buffer.from(JSON.stringify(body)),
  };
}
