import t from 'tap';
import { withBooks } from '#src/operations/books';
import { resolveAll } from '#src/operations/resolve';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { TEST_PAN } from '#src/simulator/terminal';
import { all, operator } from '../rig/operator.js';
import { rig } from '../rig/proxy.js';

t.test('U2 releasing an advice leaves alone another that has the same summary and a different body', async (t) => {
  const proxy = await rig(t);
  const { terminal, code, host, settings } = proxy;
  const lost = terminal.begin();
  const booked = (counter) => lost(counter).replace(TEST_PAN, '4111111111111111');
  host.next(dropRequest);
  host.next(dropResponse);
  for (const advice of [lost, booked]) await code(advice());
  const ids = (await operator(proxy).list()).map(({ id }) => id);
  const order = { resolution: { action: 'not_processed' }, actor: { user: 'test' }, reason: 'asked' };
  await withBooks(settings, (books) => all(resolveAll(books, [Math.min(...ids)], order)));

  t.same((await operator(proxy).kinds()).sort(), ['undelivered', 'unknown']);
  t.same([await code(lost(1)), await code(booked(1)), host.application.doubles], ['APPR', 'SUSP', 0]);
});
