import { KeyFileSigner } from '#src/protocols/nexo/mac/signers';

/** The external signer's protocol, with keys in memory where a real one has an HSM. */
export class ReferenceSigner {
  signers = new Map();

  add(keyId, secret, kind) {
    this.signers.set(keyId, new KeyFileSigner(secret, kind));
    return this;
  }

  process({ body }) {
    const { data, dukpt, ...rest } = JSON.parse(body.toString());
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
