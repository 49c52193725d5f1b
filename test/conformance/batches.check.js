import t from 'tap';
import { operator } from '../rig/operator.js';
import { rig } from '../rig/proxy.js';
import {
  advice,
  batchOfSets,
  batchResponse,
  bookingHost,
  cancellationOf,
  checked,
  replies,
  reversalOf,
  transaction,
} from '../rig/sales.js';
import { complaints, versionsOf } from './material.js';

t.ok(versionsOf('011').length >= 14, 'schemas of 011');
for (const version of versionsOf('011')) {
  t.test(`M1 M3 valid advices and a valid batch of version ${version} are read as they are meant`, async (t) => {
    const proxy = await rig(t, {}, { host: await bookingHost(t) });
    const sale = transaction({ authCode: 'A1B2C3', hostId: 'H1', capture: true });
    const [refund, rejected] = [transaction({ kind: 'RFND' }), transaction()];
    const advices = [sale, refund, rejected, reversalOf(rejected), cancellationOf(sale)];
    for (const tx of advices) {
      const xml = advice(tx, { version })();
      t.same(complaints(xml), [], tx.function);
      await proxy.send(xml);
    }

    const common = { poi: 'T1', kind: 'RFND', currency: 'EUR' };
    const inheriting = { ...refund, poi: undefined, kind: undefined, currency: undefined };
    const entries = [rejected, sale, inheriting, ...(version > 1 ? [cancellationOf(transaction())] : [])];
    const xml = batchOfSets([{ common, entries }], version);
    const answered = version < 8 ? version : version - 1;
    const suspended = answered >= 8 ? [[3, refund]] : [];
    const response = batchResponse([{ code: 'PART', rejected: [[1, rejected]], suspended }], answered);
    t.same([...complaints(xml), ...complaints(response)], []);
    proxy.host.next(replies(response));
    await proxy.send(xml);
    await checked(proxy);
    t.same(
      (await operator(proxy).find()).map(({ type, kind, inBatch, sale }) => [type, kind, inBatch.result, sale.length]),
      [
        ['sale', 'doubled', 'APPR', 1],
        ['refund', 'doubled', answered >= 8 ? 'SUSP' : 'APPR', 0],
        ['sale', null, 'DECL', 1],
        ['reversal', null, 'DECL', 1],
        ['cancellation', null, 'APPR', 1],
      ],
    );
  });
}
