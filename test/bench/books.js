// The back office's commands on a large SQLite store, under traffic: npm run build && node test/bench/books.js
// --advices N sets the store's size, and --folder PATH keeps it there for the next run, which then has nothing to apply.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs, promisify } from 'node:util';
import Database from 'better-sqlite3';
import { Terminal } from '#src/simulator/terminal';
import { freePort } from '../rig/port.js';
import { BIN, serve } from '../rig/process.js';
import { folder } from '../rig/proxy.js';
import { makeBigStore } from './big-store.js';

const { values } = parseArgs({
  options: { advices: { type: 'string', default: '5000000' }, folder: { type: 'string' } },
});
const ADVICES = Number(values.advices);
const FILE_ROWS = ADVICES / 5;
/** Of authorisations, and as many advices. */
const PER_SECOND = 50;
const dataDir = values.folder ?? folder();
const storeFile = join(dataDir, 'store.db');
const iso = (ms) => new Date(ms).toISOString();

/** The host's bookings of the last fifth, as a spreadsheet saves them. It has half of the unknowns, and a few faults. */
function makeFile(file) {
  const database = new Database(storeFile);
  const rows = database
    .prepare(`SELECT id, poi, tx_ref, tx_time, amount, currency FROM entries WHERE id > ? AND id <= ?`)
    .raw();
  const output = openSync(file, 'w');
  writeSync(output, '\uFEFFBookings\r\n\r\nTerminal;Tx Ref;Time;Amount;Currency\r\n');
  for (let from = ADVICES - FILE_ROWS; from < ADVICES; from += 10_000) {
    const lines = rows.all(from, Math.min(from + 10_000, ADVICES)).map(([id, poi, txRef, time, amount, currency]) => {
      const line = `${Number(poi)};${Number(txRef)};${time};${amount.replace('.', ',')};${currency}\r\n`;
      return id % 998 === 7 ? '' : id % 1000 === 8 ? line + line : line;
    });
    writeSync(output, lines.join(''));
  }
  closeSync(output);
  const arrival = database.prepare('SELECT arrived_on FROM entries WHERE id = ?').pluck();
  const period = { sinceMs: arrival.get(ADVICES - FILE_ROWS + 1), untilMs: arrival.get(ADVICES) + 1 };
  database.close();
  return period;
}

if (!existsSync(storeFile)) await makeBigStore(dataDir, ADVICES);
const file = join(folder(), 'bookings.csv');
const { sinceMs, untilMs } = makeFile(file);

const hostUrl = `http://127.0.0.1:${await freePort()}`;
const host = spawn(process.execPath, [BIN, 'simulate-host', '--listen', hostUrl], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
process.on('exit', () => host.kill());
await once(host.stdout, 'data');
const proxy = await serve({ teardown: (end) => process.on('exit', end) }, [
  '--upstream',
  hostUrl,
  '--data-dir',
  dataDir,
]);

let waits = { authorisation: [], completion: [] };
let failures = 0;
const terminal = new Terminal(`bench-${Date.now()}`);
const traffic = setInterval(() => {
  for (const [kind, list] of Object.entries(waits)) {
    const startedAt = performance.now();
    void proxy.code(terminal.begin({ kind })()).then((code) => {
      list.push(performance.now() - startedAt);
      failures += Number(code !== 'APPR');
    });
  }
}, 1000 / PER_SECOND);

const table = [];
async function measure(name, work) {
  const own = (waits = { authorisation: [], completion: [] });
  const { ms, rssKb, result } = (await work()) ?? {};
  await sleep(200);
  const at = (list, share) => list.toSorted((a, b) => a - b)[Math.floor(share * (list.length - 1))]?.toFixed(0);
  table.push(
    `| ${name} | ${result ?? ''} | ${ms?.toFixed(0) ?? ''} | ${rssKb ? Math.round(rssKb / 1024) : ''} | ` +
      `${at(own.authorisation, 0.5)} / ${at(own.authorisation, 1)} | ${at(own.completion, 0.5)} / ${at(own.completion, 1)} |`,
  );
}

/** Runs Node with these arguments, and gives its time, its peak memory and its output as JSON. */
async function node(args) {
  const hook = 'data:text/javascript,process.on("exit",()=>console.error("rss",process.resourceUsage().maxRSS))';
  const startedAt = performance.now();
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--import', hook, ...args], {
    maxBuffer: 2 ** 28,
  });
  return {
    ms: performance.now() - startedAt,
    rssKb: Number(/rss (\d+)\s*$/.exec(stderr)[1]),
    output: JSON.parse(stdout),
  };
}

const command = (name, args, describe = (output) => `${output.length} rows`) =>
  measure(name, async () => {
    const run = await node([BIN, ...args, '--json', '--data-dir', dataDir]);
    return { ...run, result: describe(run.output) };
  });

/** The search alone, with no program to start, as in the console. */
const search = (name, filter) =>
  measure(name, async () => {
    const program = `
      const { settings } = (await import('#src/config/load')).loadSettings({ flags: ${JSON.stringify({ dataDir })} });
      const { find } = await import('#src/operations/find');
      await (await import('#src/operations/books')).withBooks(settings, async (books) => {
        const startedAt = performance.now();
        let rows = 0;
        for await (const _ of find(books, ${JSON.stringify(filter)})) rows += 1;
        console.log(JSON.stringify({ ms: performance.now() - startedAt, result: rows + ' rows' }));
      });`;
    return (await node(['--input-type=module', '--eval', program])).output;
  });

await sleep(2000);
await measure('Traffic alone', () => sleep(5000));
await search('Search by terminal', { poi: '12003' });
await search('Search by terminal and reference', { poi: '12004', txRef: '1' });
await search('Search by time, five minutes', { sinceMs, untilMs: sinceMs + 300_000 });
await command('`find --poi`, the whole command', ['find', '--poi', '12005']);
await command('`report`, a month', ['report', '--since', '30d'], ({ stopped }) => `${stopped.count} doubles`);
const reconcile = ['reconcile', file, '--since', iso(sinceMs), '--until', iso(untilMs)];
const findings = (output) => `${output.length} findings`;
await command(`\`reconcile\`, ${FILE_ROWS} rows`, reconcile, findings);
await command('The same with `--apply`', [...reconcile, '--apply', '--reason', 'benchmark'], (output) => {
  return `${output.filter(({ finding }) => finding === 'booked' || finding === 'absent').length} resolved`;
});
clearInterval(traffic);
await sleep(500);
await proxy.end('SIGTERM');
host.kill();

console.log(
  `${ADVICES} advices; ${PER_SECOND} authorisations and as many advices a second, of which ${failures} failed.\n`,
);
console.log('| Work | Result | ms | Peak MiB | Authorisations, median / slowest ms | Advices, median / slowest ms |');
console.log(`| --- | --- | --- | --- | --- | --- |\n${table.join('\n')}`);
