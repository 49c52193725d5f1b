// Run by .ci/ops: the alerts and the dashboard, against a real Prometheus that scrapes the demo under traffic.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { parse, stringify } from 'yaml';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { authority } from '../rig/certificates.js';
import { freePort } from '../rig/port.js';
import { BIN, serve } from '../rig/process.js';
import { folder as newFolder, startHost, until } from '../rig/proxy.js';
import { dashboard } from './dashboard.js';
import { pathOf, read } from './files.js';

/** The one alert whose metrics come from the kubelet. */
const NEEDS_KUBELET = 'NexoOnceVolumeFilling';
const VARIABLES = { $job: '.*', $namespace: '.*', $__rate_interval: '1m', $__range: '10m' };

const alerts = parse(read('config/monitoring/alerts.yaml'));
const rules = alerts.groups.flatMap((group) => group.rules);
const panels = dashboard.panels.filter(({ targets }) => targets);
const expand = (expr) => expr.replace(/\$\w+/g, (name) => VARIABLES[name]);
const selectorsIn = (expr) => expr.match(/\b(?:nexo_once_\w+|up\b)(?:\{[^}]*\})?/g) ?? [];

t.test('the written files are current (node test/ops/write-monitoring.js)', async (t) => {
  t.strictSame(parse(read('config/monitoring/prometheus-rule.yaml')).spec, alerts);
  t.strictSame(JSON.parse(read('config/monitoring/dashboard.json')), dashboard);
});

t.test('each alert has a runbook section and a case in which it fires', async (t) => {
  const cases = parse(read('test/ops/alert-cases.yaml')).tests.flatMap((test) => test.alert_rule_test);
  const sections = [...read('docs/runbook.md').matchAll(/^### (NexoOnce\w+)$/gm)].map(([, name]) => name);
  t.same(
    sections,
    rules.map(({ alert }) => alert),
  );
  for (const { alert, annotations } of rules) {
    t.equal(annotations.runbook, `docs/runbook.md#${alert.toLowerCase()}`);
    t.ok(annotations.runbook_url.endsWith(`}}#${alert.toLowerCase()}`));
    t.ok(
      cases.some(({ alertname, exp_alerts }) => alertname === alert && exp_alerts.length > 0),
      alert,
    );
  }
});

function start(t, command, args) {
  const child = spawn(command, args, { env: { PATH: process.env.PATH } });
  const ended = once(child, 'close');
  t.teardown(() => (child.kill('SIGTERM'), ended));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (bytes) => (output += bytes));
  return (pattern) =>
    until(() => {
      if (child.exitCode !== null) throw new Error(`${command} ended: ${output}`);
      return pattern.exec(output);
    }, 60_000);
}

const freeAddress = async () => `127.0.0.1:${await freePort()}`;

t.test('against Prometheus', async (t) => {
  const demoSays = start(t, process.execPath, [BIN, 'demo']);
  const [, url, admin] = await demoSays(/curl -si (\S+)[^]*Metrics are at http:\/\/(\S+)\/metrics/);
  // The demo has no certificate.
  const { certFile, keyFile } = authority().issue();
  const secure = await serve(
    t,
    ['--listen', 'https://127.0.0.1:0', '--tls-cert-file', certFile, '--tls-key-file', keyFile],
    {
      env: { NEXO_ONCE_UPSTREAM: (await startHost(t)).url, NEXO_ONCE_DATA_DIR: newFolder() },
    },
  );
  const folder = t.testdir({
    'prometheus.yaml': stringify({
      global: { scrape_interval: '1s', evaluation_interval: '1s' },
      rule_files: [pathOf('config/monitoring/alerts.yaml')],
      scrape_configs: [
        { job_name: 'nexo-once', static_configs: [{ targets: [admin, new URL(secure.adminUrl).host] }] },
      ],
    }),
  });
  const address = await freeAddress();
  const prometheusSays = start(t, 'prometheus', [
    `--config.file=${join(folder, 'prometheus.yaml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=${address}`,
  ]);
  await prometheusSays(/ready to receive/);

  const api = async (path, parameters) => {
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== 'success') throw new Error(`${parameters?.query ?? path}: ${answer.error}`);
    return answer.data;
  };
  const values = async (query, time = Date.now() / 1000) =>
    (await api('query', { query, time })).result.map(({ value }) => Number(value[1]));
  const evaluated = async () => (await api('rules')).groups.flatMap((group) => group.rules);
  const stateOf = async (alert) => (await evaluated()).find(({ name }) => name === alert)?.state;

  const terminal = new Terminal('POI-0002');
  await until(async () => {
    const advice = terminal.begin();
    for (const message of [terminal.begin({ kind: 'authorisation' })(), advice(), advice(1)]) await post(url, message);
    await sleep(100);
    const [scrapes] = await values('min(count_over_time(nexo_once_build_info[1m]))');
    return scrapes >= 5;
  }, 60_000);

  t.test('every selector finds series, with its name and its labels', async (t) => {
    const expressions = [
      ...rules.filter(({ alert }) => alert !== NEEDS_KUBELET),
      ...panels.flatMap(({ targets }) => targets),
    ].map(({ expr }) => expand(expr));
    t.same(
      expressions.filter((expr) => selectorsIn(expr).length === 0),
      [],
    );
    for (const selector of new Set(expressions.flatMap(selectorsIn)))
      t.ok((await values(selector.replace('mode="observe"', 'mode="enforce"'))).length > 0, selector);
  });

  t.test('every panel has numbers', async (t) => {
    for (const { title, targets } of panels) {
      for (const { expr } of targets) {
        const numbers = await values(expand(expr));
        t.ok(numbers.length > 0 && numbers.every(Number.isFinite), title, { expr, numbers });
      }
    }
    // These two add up whole minutes, so ask once the present one is over.
    const later = (title) =>
      values(expand(panels.find((it) => it.title === title).targets[0].expr), Date.now() / 1000 + 60);
    t.ok((await later('Retransmissions kept from the host'))[0] > 0);
    t.same(await later('Would have been kept'), [0]);
  });

  t.test('every alert is evaluated, and real trouble raises one', async (t) => {
    await until(async () => (await evaluated()).filter(({ health }) => health === 'ok').length === rules.length);
    t.ok(
      await until(async () => (await stateOf('NexoOnceUnknownOutcomes')) === 'pending'),
      "the story's lost response",
    );
    t.equal(await stateOf('NexoOnceDoubledAdvices'), 'inactive');
    const advice = terminal.begin();
    for (const original of [advice(), advice()]) await post(url, original);
    t.ok(await until(async () => (await stateOf('NexoOnceDoubledAdvices')) === 'firing'), 'an original sent twice');
  });

  t.test("with nothing set, an alert's link is an absolute URL that opens", async (t) => {
    const { annotations } = await until(async () =>
      (await api('alerts')).alerts.find(({ labels }) => labels.alertname === 'NexoOnceCertificateExpiring'),
    );
    const link = new URL(annotations.runbook_url);
    t.equal(link.port, address.split(':')[1]);
    t.equal((await fetch(`http://${address}${link.pathname}`)).status, 200);
  });

  t.test('the reference lists the metrics that exist, and no others', async (t) => {
    const exposition = await (await fetch(`http://${admin}/metrics`)).text();
    const names = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name).sort();
    const firstCells = names(read('docs/monitoring.md'), /^\| (`.*?) \|/gm).join();
    t.same(names(firstCells, /`(\w+)[`{]/g), names(exposition, /^# TYPE nexo_once_(\w+)/gm));
  });
});
