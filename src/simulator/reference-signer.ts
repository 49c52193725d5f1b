import type { MacOrder } from '../protocols/nexo/mac/algorithms.ts';
import { KeyFileSigner } from '../protocols/nexo/mac/signers.ts';
import type { Application, Received, Sent } from './server.ts';

type Asked = Omit<MacOrder, 'data' | 'dukpt'> & {
  data: string;
  dukpt?: Omit<NonNullable<MacOrder['dukpt']>, 'ksn'> & { ksn: string };
};

/** The external signer's protocol, with keys in memory where a real one has an HSM. */
export class ReferenceSigner implements Application {
  private readonly signers = new Map<string, KeyFileSigner>();

  add(keyId: string, secret: Buffer, kind: 'static' | 'bdk'): this {
    this.signers.set(keyId, new KeyFileSigner(secret, kind));
    return this;
  }

  process({ body }: Received): Sent {
    const { data, dukpt, ...rest } = JSON.parse(body.toString()) as Asked;
    const order = {
      ...rest,
      data: Buffer.from(data, 'hex'),
      dukpt: dukpt && { ...dukpt, ksn: Buffer.from(dukpt.ksn, 'hex') },
    };
    const mac = this.signers.get(order.keyId)?.macNow(order);
    return {
      status: mac ? 200 : 422,
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify({ mac: mac?.toString('hex') }),
    };
  }
}
