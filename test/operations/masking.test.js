import t from 'tap';
import { backOffice } from '../console/rig.js';
import { cli } from '../rig/process.js';

const REASON = 'card 4111.1111.1111.1111 in journal 2027-01-02 88414';
const KEPT = 'card 411111******1111 in journal 2027-01-02 88414';
const TOLD = `The reason seems to hold a card number, which is masked in the audit trail: "${KEPT}"`;
const BOOKINGS = 'poi,txRef,amount\nPOI-0001,A,5.00\n';

t.test('U5 each command that takes a reason says what it has masked', async (t) => {
  const { proxy, unknown } = await backOffice(t);
  const { id } = await unknown('A', '5.00');
  const run = (...args) => cli([...args, '--data-dir', proxy.flags.dataDir], { input: BOOKINGS });
  t.match(await run('unresolved', 'resolve', id, '--processed', '--reason', REASON), { status: 0, stderr: TOLD });
  const reopened = await run('unresolved', 'reopen', id, '--reason', 'a slip', '--by', '4111111111111111');
  t.match(reopened, { status: 0, stderr: 'The name seems to hold a card number' });
  t.notMatch(reopened.stderr, 'The reason');
  t.match(await run('reconcile', '-', '--apply', '--reason', REASON), { status: 0, stderr: TOLD });
  const { stdout } = await run('audit', '--json');
  t.match(stdout, KEPT);
  t.notMatch(stdout, /1111.?1111/);
});

t.test('U5 so does the console', async (t) => {
  const { user, unknown } = await backOffice(t);
  const { id } = await unknown('A', '5.00');
  t.match((await user.resolve('processed', id, { reason: REASON })).words, TOLD);
  t.notMatch((await user.resolve('reopen', id)).words, 'masked');
  const columns = await user.upload(BOOKINGS);
  const findings = await user.post(columns.path, { poi: 'poi', txRef: 'txRef', amount: 'amount' });
  const { path, hidden } = await user.get(`${findings.path}/apply`);
  t.match((await user.post(path, { ...hidden, reason: REASON })).words, TOLD);
});
