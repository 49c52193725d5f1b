// Run by .ci/console. With SCREENSHOTS set to a folder, it saves each page there as it checks it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import t from 'tap';
import { freePort } from '../rig/port.js';
import { folder } from '../rig/proxy.js';
import { DESKTOP, PHONE, launch } from './browser.js';
import { startDemo } from './demo.js';
import { startProvider } from './provider.js';
import { backOffice, startFor } from './rig.js';

const [browser, demo] = await Promise.all([launch(), startDemo(t)]);
t.teardown(() => browser.close());

/** A tab in a new browser. Its test fails on a script's error, a breach of the policy, or a request to elsewhere. */
async function open(t, link, options) {
  const context = await browser.newContext({ viewport: DESKTOP, ...options });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).hostname === '127.0.0.1' || faults.push(request.url()));
  await page.goto(link);

  /** Acts, and waits for the page that this leads to. */
  const through = (act) => Promise.all([page.waitForEvent('load'), act()]);
  const named = (role, name) => page.getByRole(role, { name, exact: typeof name === 'string' }).first();
  return Object.assign(page, {
    through,
    follow: (name) => through(() => named('link', name).click()),
    push: (name) => through(() => named('button', name).click()),
    words: async () => (await page.locator('main').innerText()).replace(/\s+/g, ' '),
    rows: async () => (await page.locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s+/g, ' ').trim()),
    async download(name) {
      const [download] = await Promise.all([page.waitForEvent('download'), named('link', name).click()]);
      return readFileSync(await download.path(), 'utf8');
    },
    /** Light and dark, on a desktop and a phone. */
    async inspect(name) {
      await page.evaluate(axe.source);
      for (const [device, viewport] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
        await page.setViewportSize(viewport);
        t.equal(
          await page.evaluate('document.documentElement.scrollWidth'),
          viewport.width,
          `${name} fits a ${device}`,
        );
        for (const colorScheme of ['dark', 'light']) {
          await page.emulateMedia({ colorScheme });
          const { SCREENSHOTS } = process.env;
          if (SCREENSHOTS)
            await page.screenshot({ path: join(SCREENSHOTS, `${name}-${device}-${colorScheme}.png`), fullPage: true });
          // Only colours differ between the schemes, and only the layout between the devices.
          if ((device === 'phone') !== (colorScheme === 'dark')) continue;
          const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"] })');
          const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
          t.same(found, [], `${name} is accessible: ${colorScheme}, on a ${device}`);
        }
      }
    },
    async finish() {
      t.same(faults, [], 'no script failed, and nothing came from elsewhere');
      await context.close();
    },
  });
}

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
  await page.push('Undo');
  await page.inspect('undo');
  await page.getByLabel('Reason').fill('It was the wrong day');
  await page.push(/^Undo the last resolution/);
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
  await page.follow('Search');
  await page.follow('Times in UTC');
  await page.inspect('time-zone');
  await page.push('Save');
  t.match((await page.rows())[0], 'GMT+9', "the browser's own zone was offered");
  await page.getByLabel('Amount').fill('twelve');
  await page.push('Search');
  await page.inspect('search-mistake');
  await page.getByLabel('Amount').fill('42,50');
  await page.getByLabel('Terminal').fill('poi-0001');
  await page.push('Search');
  await page.inspect('search');
  await page.follow('TX000001');
  t.match(await page.words(), 'The host got it once');
  await page.inspect('advice');
  await page.finish();
});

t.test("reconcile the host's file, and read the audit trail", async (t) => {
  const page = await open(t, demo.link);
  await page.follow('Reconcile');
  await page.inspect('upload');
  const sample = await page.download('Download it');
  await page.push('Use the sample file');
  const period = await Promise.all([/^From/, /^Until/].map((label) => page.getByLabel(label).inputValue()));

  await page.follow('Choose another file');
  const buffer = Buffer.from(sample.replace('Transaction reference', 'Beleg'));
  await page.getByLabel('Booking file').setInputFiles({ name: 'day.csv', mimeType: 'text/csv', buffer });
  await page.push('Upload');
  await page.getByLabel('Reference', { exact: true }).selectOption('Beleg');
  await page.getByLabel(/^From/).fill(period[0]);
  await page.getByLabel(/^Until/).fill(period[1]);
  await page.inspect('columns');
  await page.push('Compare');
  await page.inspect('findings');
  t.match(await page.download('Download CSV'), /^\uFEFFfinding,.*\nbooked,/);
  await page.follow(/^Resolve \d+ entries/);
  await page.inspect('apply');
  await page.getByLabel('Reason').fill('End of day');
  await page.push(/^Resolve \d+ entries/);
  t.match(await page.words(), /\d+ entries resolved/);

  await page.follow(/^TX/);
  t.match(await page.words(), /The host has it once.*End of day/);
  await page.inspect('advice-resolved');
  await page.follow('Audit trail');
  await page.follow('Verify the trail');
  t.match(await page.words(), /The trail is whole.*End of day/);
  await page.inspect('audit');
  await page.finish();
});

t.test('sign in through an OpenID provider', async (t) => {
  const { proxy, unknown } = await backOffice(t);
  await unknown('A');
  const listen = `127.0.0.1:${await freePort()}`;
  const provider = await startProvider(t, `http://${listen}`);
  const { origin } = await startFor(t, { ...proxy.flags, 'console.listen': listen, ...provider.flags });
  const signIn = async (account) => {
    const page = await open(t, `${origin}/worklist`);
    await page.getByLabel('Account').fill(account);
    await page.push('Continue');
    return page;
  };

  const reader = await signIn('reader');
  t.equal(await reader.getByRole('checkbox').count(), 0, 'a reader has nothing to select');
  await reader.inspect('worklist-reader');
  await reader.push('Sign out');
  await reader.inspect('signed-out');
  await reader.finish();

  const resolver = await signIn('resolver');
  await resolver.follow('A');
  await resolver.follow('Mark as not processed');
  await resolver.getByLabel('Reason').fill('Not in the journal');
  await resolver.push('Mark 1 entry as not processed');
  await resolver.follow('Audit trail');
  t.match((await resolver.rows())[0], 'Test Resolver (resolver@example.com)');
  await resolver.finish();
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
    await page.inspect(`${name}-long`);
  }
  await page.goto((await startFor(t, { dataDir: folder() })).link);
  t.match(await page.words(), 'There is no store');
  await page.inspect('no-store');
  await page.finish();
});
