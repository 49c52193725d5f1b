import t from 'tap';
import { StoreKeyring } from '#src/store/keyring';

t.test('S3 a response opens only with both the store key and the advice', async (t) => {
  const [ours, theirs] = [1, 2].map((fill) => new StoreKeyring([Buffer.alloc(32, fill)]));
  const identity = ours.identify('advice', undefined);
  const plain = { label: 'text/xml', content: Buffer.from('response') };
  const sealed = identity.seal(null, plain);
  t.same(ours.identify('advice', undefined).unseal(null, sealed), plain);
  t.notSame(identity.seal(null, plain), sealed, 'each sealing has its own nonce');
  for (const stranger of [ours.identify('advice2', undefined), theirs.identify('advice', undefined)]) {
    t.not(stranger.keys[0], identity.keys[0]);
    t.throws(() => stranger.unseal(null, sealed), /damaged/);
  }
  sealed[14] ^= 1;
  t.throws(() => identity.unseal(null, sealed), /damaged/);
});

t.test("keys do not depend on the machine's time zone", async (t) => {
  const keyring = new StoreKeyring([Buffer.alloc(32)]);
  process.env.TZ = 'Asia/Kolkata';
  t.match(keyring.identify('advice', '2027-01-01T00:00:00').keys[0], /^6b36ec80[\da-f]{32}$/);
});
