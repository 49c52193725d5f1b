import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import t from 'tap';
import { dropRequest } from '#src/simulator/server';
import { TEST_PAN } from '#src/simulator/terminal';
import { cli, serve } from '../rig/process.js';
import { folder, until } from '../rig/proxy.js';
import { advice, bookingHost, cancellationRequest, transaction } from '../rig/sales.js';

t.test('K1, K2 an advice is kept through kill -9, and a command has the running proxy deliver it', async (t) => {
  const host = await bookingHost(t);
  const dataDir = folder();
  const config = join(dataDir, 'settings.yaml');
  const setDelivery = (mode) => writeFileSync(config, `upstream: ${host.url}\ndataDir: .\ndelivery: ${mode}\n`);
  const printed = [];
  const run = async (...args) => printed[printed.push(await cli([...args, '--data-dir', dataDir])) - 1];
  const list = async () => JSON.parse((await run('unresolved', 'list', '--json')).stdout);
  setDelivery('manual');
  let proxy = await serve(t, ['--config', config]);
  const [lost, cancelled, unknown] = ['lost', 'cancelled', 'unknown'].map((ref) => transaction({ ref }));
  await proxy.send(cancellationRequest(cancelled));
  host.next(dropRequest);
  await proxy.send(advice(unknown)());
  await host.down();
  for (const sale of [lost, cancelled]) await proxy.send(advice(sale)());
  await proxy.end('SIGKILL');
  await host.up();
  proxy = await serve(t, ['--config', config]);

  const exported = (await run('unresolved', 'list', '--csv')).stdout;
  t.match(parse(exported, { columns: true }), [
    { txRef: 'unknown', kept: 'true', heldBack: /^$/ },
    { txRef: 'lost', kept: 'true', heldBack: 'delivery is manual' },
    { txRef: 'cancelled', kept: 'true', heldBack: 'its terminal has asked to cancel it' },
  ]);
  const file = join(dataDir, 'ids.csv');
  writeFileSync(file, exported);
  const deliver = ['unresolved', 'deliver', '--file', file, '--reason', 'journal'];
  t.match(await run(...deliver, '--dry-run', '--anyway'), {
    stdout: /lost 42.50 EUR\) would be queued for delivery\n.*cancelled/,
    stderr: /2 entries, for 85.00 EUR.*\nEntry \d+ is sent though its terminal has asked to cancel it/,
  });
  t.match(await run(...deliver), { status: 1, stderr: /is unknown.*\n.*is held back.*\n.*add --anyway/ });
  await until(async () => (await proxy.metric('deliveries_total', { outcome: 'approved' })) === 1);
  t.match(host.application.books, { 0: { sale: /lost/ }, length: 1 });
  t.match((await run('report')).stdout, 'Delivered by the proxy: 1 advice, for 42.50 EUR.');

  // The command goes by the proxy's settings, and not by its own.
  setDelivery('auto');
  const [{ id }] = await list();
  const resolve = (...how) => run('unresolved', 'resolve', String(id), ...how, '--reason', 'journal', '--dry-run');
  await until(async () =>
    /This sends money: .* 1 kept advice, for 42.50 EUR/.test((await resolve('--not-processed')).stderr),
  );
  t.match((await resolve('--processed')).stderr, 'This erases 1 kept advice');
  setDelivery('off');
  await until(async () => (await list()).every(({ kept }) => !kept));
  t.match(await run(...deliver), { status: 1, stderr: /no proxy is running on this store with delivery/ });
  t.notMatch(JSON.stringify([printed, proxy.lines]), TEST_PAN);
});

t.test('QOSPAY payments cannot be kept', async (t) => {
  const { stderr } = await cli([
    'serve',
    '--protocol',
    'qospay',
    '--upstream',
    'http://127.0.0.1:9',
    '--delivery',
    'auto',
  ]);
  t.match(stderr, 'delivery: expected off for QOSPAY');
});
