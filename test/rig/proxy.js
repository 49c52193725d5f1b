import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { startProxy } from '#src/proxy/proxy';
import { initStore } from '#src/operations/books';
import { loadSettings } from '#src/config/load';
import { post } from '#src/simulator/client';
import { LegacyHost } from '#src/simulator/host';
import { SimulatedServer } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { ManualClock } from './clock.js';
import { withFreePort } from './port.js';

// Each of the store's threads would load the test runner's hooks, which takes longer than most tests.
delete process.env.NODE_OPTIONS;

const folders = [];
process.on('exit', () => folders.forEach((path) => rmSync(path, { recursive: true, force: true })));

export function folder() {
  folders.push(mkdtempSync(join(tmpdir(), 'nexo-once-test-')));
  return folders.at(-1);
}

/** Waits for something that another thread or a socket brings about. */
export async function until(condition, limitMs = 60_000) {
  const startedAt = Date.now();
  for (;;) {
    const result = await condition();
    if (result) return result;
    const waitedMs = Date.now() - startedAt;
    if (waitedMs > limitMs) throw new Error(`never came true: ${condition}`);
    // A long wait leaves the processor to what it waits for.
    await sleep(Math.min(1 + waitedMs / 20, 10));
  }
}

/** The sum of the series of a metric whose labels include `labels`. */
export async function metricAt(adminUrl, name, labels = {}) {
  const { text } = await post(`${adminUrl}/metrics`, '', { method: 'GET' });
  const series = text.split('\n').filter((line) => new RegExp(`^nexo_once_${name}[ {]`).test(line));
  const wanted = series.filter((line) =>
    Object.entries(labels).every(([label, value]) => line.includes(`${label}="${value}"`)),
  );
  if (wanted.length === 0) throw new Error(`no series of ${name}`);
  return wanted.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export async function startHost(t, application = new LegacyHost(), options) {
  const host = await new SimulatedServer(application, { ...options, url: await withFreePort(options?.url) }).up();
  t.teardown(() => host.down());
  return host;
}

/** A real proxy in this process, with a store on disk, a simulated host, a terminal, and a clock that the test moves. */
export async function rig(t, settings = {}, parts = {}) {
  const clock = parts.clock ?? new ManualClock();
  const host = parts.host ?? (await startHost(t));
  const lines = [];
  const record = (level) => (fields, msg) => lines.push({ level, msg, ...fields });
  const log = {
    debug: record('debug'),
    info: record('info'),
    warn: record('warn'),
    error: record('error'),
    isLevelEnabled: () => true,
  };
  const flags = {
    listen: 'http://127.0.0.1:0',
    admin: '127.0.0.1:0',
    upstream: host.url,
    dataDir: folder(),
    ...settings,
  };

  const self = {
    clock,
    host,
    lines,
    flags,
    storeFile: join(flags.dataDir, 'store.db'),
    terminal: new Terminal('POI-0001', clock.wallMs, parts.security),
    async start(changes = {}) {
      Object.assign(flags, changes);
      self.settings = loadSettings({ flags }).settings;
      const since = lines.length;
      self.proxy = await startProxy(self.settings, clock, log);
      // The start waits only so long for the store, which on a loaded machine may be merely slow.
      const said = (text) => lines.slice(since).some(({ msg }) => msg?.startsWith(text));
      if (said('the store is slow to open')) await until(() => self.proxy.keeper.recorder || said('degraded'));
    },
    /** The proxy of the last start, also for those who hold a copy of this object. */
    running: () => self.proxy,
    stop: () => self.proxy.stop(),
    async restart(changes) {
      await self.stop();
      await self.start(changes);
    },
    send: (message, { path = '/', ...options } = {}) =>
      post(self.proxy.url + path, message, { tls: parts.tls, ...options }),
    code: async (message, options) => (await self.send(message, options)).code,
    metric: (name, labels) => metricAt(self.proxy.adminUrl, name, labels),
    /** Waits until `count` log lines have these fields. A message is logged once its outcome is stored. */
    logged: (fields, count = 1) =>
      until(
        () =>
          lines.filter((line) => Object.entries(fields).every(([name, value]) => line[name] === value)).length >= count,
      ),
    /** Sends a message, and resolves when the host has it and is holding back its response. */
    async stall(message, options) {
      const { arrived, release } = host.stallNext();
      const reply = self.send(message, options).catch((error) => ({ code: error.name }));
      await arrived;
      return { reply, release, finish: async () => (release(), (await reply).code) };
    },
    sql(statement, ...values) {
      const database = new Database(self.storeFile);
      try {
        const prepared = database.prepare(statement);
        return prepared.reader ? prepared.all(...values) : prepared.run(...values);
      } finally {
        database.close();
      }
    },
    /** Makes SQLite itself fail each insert into a table, until the result is called. */
    failWrites(table) {
      self.sql(
        `CREATE TRIGGER failing_${table} BEFORE INSERT ON ${table} BEGIN SELECT RAISE(ABORT, 'disk trouble'); END`,
      );
      return () => self.sql(`DROP TRIGGER failing_${table}`);
    },
  };
  if (flags['store.keyFile'] && parts.init !== false)
    await initStore(loadSettings({ flags }).settings, clock, { afterLoss: false });
  await self.start();
  t.teardown(async () => {
    const stopped = self.stop();
    await host.down();
    await stopped;
  });
  return self;
}

/** Mishaps of the host. */
export const answers = (code) => (process) => edited(process(), (body) => body.replace('>APPR<', `>${code}<`));
export const rewrites = (edit, more) => (process) => ({ ...edited(process(), edit), ...more });
export const sends =
  (status, body, type = 'text/html') =>
  (process) => (process(), { status, headers: { 'Content-Type': type }, body });
export const rejects =
  (reason, status = 400) =>
  (_process, { body }) => ({
    status,
    headers: { 'Content-Type': 'application/xml' },
    body: `<Document><AccptrRjctn><Hdr>${/<XchgId>.*?<\/XchgId>/.exec(body)?.[0] ?? ''}</Hdr><Rjct><RjctRsn>${reason}</RjctRsn></Rjct></AccptrRjctn></Document>`,
  });

const edited = (sent, edit) => ({ ...sent, body: edit(sent.body.toString()) });

/** The text of the first element with this name. */
export const field = (answer, name) => new RegExp(`<(?:\\w+:)?${name}(?: [^>]*)?>([^<]*)<`).exec(answer.text)?.[1];
