// Run by .ci/console. Each job of the back office, on the demo's week.
import t from 'tap';
import { folder } from '../rig/proxy.js';
import { advice, bookingHost, transaction } from '../rig/sales.js';
import { tabsOf, launch } from './browser.js';
import { startDemo } from './demo.js';
import { backOffice, startFor } from './rig.js';

const [browser, demo] = await Promise.all([launch(), startDemo(t)]);
t.teardown(() => browser.close());
const open = tabsOf(browser);

t.test('read the overview', async (t) => {
  const page = await open(t, demo.link);
  t.equal(page.url(), `${demo.origin}/`, 'the token has left the address');
  await page.inspect('overview');
  await page.follow('EUR');
  await page.follow('30 days');
  await page.getByText('Show the figures').click();
  t.equal(await page.getByRole('region', { name: 'Figures by day' }).locator('tbody tr').count(), 30);
  await page.inspect('overview-month');
  await page.finish();
});

t.test('resolve several entries, and undo that', async (t) => {
  const page = await open(t, demo.link);
  await page.follow('Worklist');
  t.ok(await page.getByRole('button', { name: 'Mark as processed' }).isDisabled(), 'nothing is selected yet');
  await page.getByRole('checkbox').nth(2).check();
  await page.inspect('worklist');
  await page.follow(/^Unknown/);
  await page.follow('Amount');
  const before = await page.rows();
  await page.getByLabel('Select all on this page').check();
  t.match(await page.words(), `${before.length} selected`);
  await page.push('Mark as processed');
  await page.inspect('confirmation');
  await page.getByLabel('Reason').fill('In the journal');
  await page.push(/^Mark \d+ entries as processed/);
  t.match(await page.words(), /entries resolved as processed.*No entry fits/);
  await page.inspect('resolved');
  await page.follow('Undo');
  await page.inspect('undo');
  await page.getByLabel('Reason').fill('It was the wrong day');
  await page.push(/^Undo run/);
  t.equal(before.filter((row) => row.endsWith(' Kept')).length, 1, 'one of the advices was kept');
  t.same(
    await page.rows(),
    before.map((row) => row.replace(/ Kept$/, '')),
    'the user is back at the same list, in the same order, and the advice that was erased stays erased',
  );
  t.equal((await page.download('Download CSV')).trim().split('\n').length, before.length + 1);
  await page.finish();
});

t.test('resolve an entry with the keyboard alone, and with no script', async (t) => {
  const page = await open(t, demo.link, { javaScriptEnabled: false });
  const tabTo = async (locator) => {
    for (let presses = 0; (await locator.and(page.locator(':focus')).count()) === 0; presses++) {
      if (presses === 80) throw new Error(`Tab never reaches ${locator}`);
      await page.keyboard.press('Tab');
    }
  };
  const enter = () => page.through(() => page.keyboard.press('Enter'));
  await tabTo(page.getByRole('link', { name: /^Undelivered/ }));
  await enter();
  await tabTo(page.getByRole('link', { name: 'Skip to the content' }));
  await page.keyboard.press('Enter');
  await tabTo(page.getByRole('checkbox').first());
  await page.keyboard.press('Space');
  await tabTo(page.getByRole('button', { name: 'Close' }));
  await enter();
  await tabTo(page.getByLabel('Reason'));
  await page.keyboard.type('Written off');
  await enter();
  t.match(await page.words(), '1 entry closed');
  await page.finish();
});

t.test("answer a merchant's question, in the merchant's time zone", async (t) => {
  const page = await open(t, demo.link, { timezoneId: 'Asia/Tokyo' });
  await page.follow('Times in UTC');
  await page.inspect('time-zone');
  await page.push('Save');
  await page.follow('Search');
  await page.inspect('latest');
  t.match((await page.rows())[0], 'GMT+9', "the browser's own zone was offered");
  await page.getByLabel('Amount').fill('twelve');
  await page.push('Search');
  await page.inspect('search-mistake');
  await page.getByLabel('Amount').fill('42,50');
  await page.getByLabel('Terminal').fill('poi-0001');
  await page.push('Search');
  await page.inspect('search');
  await page.follow('TX000001');
  t.match(await page.words(), 'This sale was booked once');
  await page.inspect('advice');
  await page.goto(`${demo.origin}/search?merchant=gipfelwind&amount=CHF 189`);
  await page.follow('TX490009');
  await page.inspect('advice-doubled');
  await page.finish();
});

t.test("reconcile the host's file, and read the audit trail", async (t) => {
  const page = await open(t, demo.link);
  await page.follow('Reconcile');
  await page.inspect('upload');
  const sample = await page.download('Download it');
  await page.push('Use the sample file');
  const PERIOD = ['From: date', 'From: time', 'Until: date', 'Until: time'];
  const period = await Promise.all(PERIOD.map((label) => page.getByLabel(label).inputValue()));

  await page.follow('Choose another file');
  const buffer = Buffer.from(sample.replace('Transaction reference', 'Beleg'));
  await page.getByLabel('Booking file').setInputFiles({ name: 'day.csv', mimeType: 'text/csv', buffer });
  await page.push('Upload');
  await page.getByLabel('Reference', { exact: true }).selectOption('Beleg');
  for (const [place, label] of PERIOD.entries()) await page.getByLabel(label).fill(period[place]);
  await page.inspect('columns');
  await page.push('Compare');
  await page.inspect('findings');
  t.match(await page.download('Download CSV'), /^\uFEFFfinding,.*\nbooked,/);
  await page.follow(/^Apply to \d+ entries/);
  await page.inspect('apply');
  await page.getByLabel('Reason').fill('End of day');
  await page.push(/^Apply to \d+ entries/);
  t.match(await page.words(), /\d+ entries left the worklist/);

  await page.follow(/^TX/);
  t.match(await page.words(), /was booked once.*End of day/);
  await page.inspect('advice-resolved');
  await page.follow('Audit trail');
  await page.follow('Verify the trail');
  t.match(await page.words(), /The trail is whole.*End of day/);
  await page.inspect('audit');
  await page.finish();
});

t.test('record where a file disagrees, and take that back', async (t) => {
  const { proxy, web } = await backOffice(t, {}, { host: await bookingHost(t) });
  const sales = Array.from({ length: 5 }, () => transaction());
  for (const sale of sales) await proxy.send(advice(sale)());
  const rows = [...sales, sales[1]].map(({ ref }, place) => `T1,${ref},${place === 0 ? '47.50' : '42.50'},EUR\n`);
  const buffer = Buffer.from(`poi,txRef,amount,currency\n${rows.join('')}`);
  const page = await open(t, web.link);
  await page.follow('Reconcile');
  await page.getByLabel('Booking file').setInputFiles({ name: 'day.csv', mimeType: 'text/csv', buffer });
  await page.push('Upload');
  await page.push('Compare');
  await page.follow('Record as reconciled…');
  t.match(await page.words(), 'The file disagrees with 2 sales');
  await page.inspect('apply-disagreeing');
  await page.getByLabel('Reason').fill('End of day');
  await page.push(/^Record/);
  const applied = page.url();
  await page.goto(`${web.origin}/advices/1`);
  t.match(await page.words(), /The file of run \d+ has it for 47.50/);
  await page.inspect('advice-disagreeing');
  await page.goto(applied);
  await page.follow('Undo this run…');
  t.match(await page.words(), 'This takes back 2 findings');
  await page.inspect('undo-findings');
  await page.finish();
});

t.test('empty pages, long text, and a store that is missing', async (t) => {
  const { web, unknown } = await backOffice(t);
  const page = await open(t, web.link);
  await page.inspect('overview-empty');
  await page.follow('Worklist');
  await page.inspect('worklist-empty');
  const { id } = await unknown('W'.repeat(140), '9'.repeat(140));
  for (const [name, path] of [
    ['worklist', '/worklist'],
    ['advice', `/advices/${id}`],
    ['overview', '/'],
  ]) {
    await page.goto(web.origin + path);
    await page.inspect(`${name}-long`, { mayScroll: true });
  }
  await page.goto((await startFor(t, { dataDir: folder() })).link);
  t.match(await page.words(), 'There is no store');
  await page.inspect('no-store');
  await page.finish();
});
