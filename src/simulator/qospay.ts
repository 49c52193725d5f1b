import type { Application, Received, Sent } from './server.ts';

export const COLLECT = '/api/v1/payment/collections/request';
export const TRANSFER = '/api/v1/payment/funds-transfer/initiate';
const LOGIN = '/api/v1/auth/login';
const STATUS = '/api/v1/transactions/status/';

export interface Transaction {
  amount: string;
  status: string;
  /** How often money moved under this reference. */
  charges: number;
  /** The number of status calls that will still deny it. */
  hiddenFor: number;
}

/**
 * QOSPAY, as far as it is documented: the paths, the found status and the wording for a reused reference.
 * The other bodies, the codes for a reused reference and an absent one, and the FAILED status are assumed.
 */
export class SimulatedQospay implements Application {
  readonly transactions = new Map<string, Transaction>();
  refusesReusedReferences = true;
  /** What becomes of the next payments. */
  nextStatus = 'SUCCESSFUL';
  /** Makes the status of the next payments show late, by this many calls. */
  statusLag = 0;
  private readonly tokens = new Set<string>();
  private logins = 0;

  get charges(): number {
    return [...this.transactions.values()].reduce((sum, { charges }) => sum + charges, 0);
  }

  /** The value of an `Authorization` header. */
  logIn(): string {
    const token = `Bearer token-${++this.logins}`;
    this.tokens.add(token);
    return token;
  }

  expireTokens(): void {
    this.tokens.clear();
  }

  process({ method, path, headers, body }: Received): Sent {
    if (path === LOGIN) return reply(200, 'Logged in', { token: this.logIn().slice('Bearer '.length) });
    if (!this.tokens.has(headers.authorization ?? '')) return reply(401, 'Invalid or expired token');
    if (method === 'GET' && path.startsWith(STATUS)) return this.status(decodeURIComponent(path.slice(STATUS.length)));
    if (method === 'POST' && (path === COLLECT || path === TRANSFER))
      return this.pay(JSON.parse(body.toString().trim()) as Record<string, string>);
    return reply(404, 'No such operation');
  }

  private pay({ transRef = '', amount = '' }: Record<string, string>): Sent {
    if (!(Number(amount) > 0)) return reply(400, 'Invalid amount');
    const known = this.transactions.get(transRef);
    if (known && this.refusesReusedReferences) return reply(400, 'Payment reference already exists');
    const transaction = known ?? {
      amount: Number(amount).toFixed(2),
      status: this.nextStatus,
      charges: 0,
      hiddenFor: this.statusLag,
    };
    transaction.charges += 1;
    this.transactions.set(transRef, transaction);
    return reply(200, 'Request accepted', { transRef, status: transaction.status });
  }

  private status(transRef: string): Sent {
    const transaction = this.transactions.get(transRef);
    if (!transaction || transaction.hiddenFor-- > 0) return reply(404, 'Transaction not found');
    const { status, amount } = transaction;
    const amountPaid = status === 'SUCCESSFUL' ? amount : '0.00';
    return reply(200, 'Transaction found', {
      status,
      transRef,
      providerReference: `P-${transRef}`,
      requestedAmount: amount,
      amountPaid,
    });
  }
}

function reply(status: number, message: string, data: object | null = null): Sent {
  const success = status === 200;
  const body = JSON.stringify({ success, responseCode: success ? '00' : String(status), message, data });
  return { status, headers: { 'Content-Type': 'application/json' }, body };
}

export function paymentBody(transRef: string, amount = '1500'): string {
  return JSON.stringify({
    transRef,
    amount,
    msisdn: '22900000001',
    operatorId: 'MTN',
    countryCode: 'BJ',
    currencyCode: 'XOF',
  });
}
