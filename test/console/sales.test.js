import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { answers } from '../rig/proxy.js';
import { advice, batch, bookingHost, cancellationOf, checked, reversalOf, transaction } from '../rig/sales.js';
import { backOffice } from './rig.js';

t.test(
  'M2 M4 the pages show an advice with the rest of its sale, and warn of each kind of money by itself',
  async (t) => {
    const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
    const sell = (tx, mishap) => (mishap && proxy.host.next(mishap), proxy.send(advice(tx)()));
    const [open, cancelled, batched] = [
      transaction({ amount: '500.00' }),
      transaction({ authCode: 'A1' }),
      transaction(),
    ];
    await sell(open, dropResponse);
    await sell(reversalOf(open), dropResponse);
    await sell(cancelled);
    await sell(cancellationOf(cancelled), answers('DECL'));
    await sell(batched);
    await proxy.send(batch([batched]));
    await checked(proxy);

    t.match((await user.get('/worklist')).rows, [
      /Sale with reversal 500/,
      /Reversal with sale 500/,
      /Doubled.*Sale with batch/,
    ]);
    t.match((await user.get('/search?authCode=a1')).rows, { length: 1, 0: /Sale with cancellation/ });
    t.match(
      (await user.get('/advices/3')).words,
      /Its cancellation, entry 4, has not been approved.*The rest of this sale/,
    );
    t.match((await user.get('/advices/5')).words, /may have booked it twice A batch took it.*In a batch/);
    t.match(
      (await user.get('/resolve?action=processed&id=1,2')).words,
      /Up to 500.00 EUR is lost.*Up to 500.00 EUR in reversals never goes back/,
    );
  },
);
