// The source of config/monitoring/dashboard.json, which write-monitoring.js writes.

const PROXY = 'job=~"$job", namespace=~"$namespace"';
const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };

const of = (name, labels) => `nexo_once_${name}{${[PROXY, labels].filter(Boolean).join(', ')}}`;
const rate = (name, labels) => `rate(${of(name, labels)}[$__rate_interval])`;
const total = (name, labels) => `increase(${of(name, labels)}[$__range])`;
const quantiles = (name) => ({
  median: `histogram_quantile(0.5, sum by (le) (${rate(`${name}_bucket`)}))`,
  p99: `histogram_quantile(0.99, sum by (le) (${rate(`${name}_bucket`)}))`,
});
const counters = (...names) =>
  Object.fromEntries(names.map((name) => [name.replaceAll('_', ' '), `sum(${rate(`${name}_total`)})`]));

/** Observe mode counts decisions that it does not carry out, so each moment is counted under the mode of its time. */
const retransmissionsIn = (mode) =>
  `sum(sum_over_time((sum by (instance) (60 * rate(${of('messages_total', 'decision=~"replayed|pending"')}[5m]))` +
  ` and on (instance) ${of('build_info', `mode="${mode}"`)})[$__range:1m])) or vector(0)`;

/** `redFrom` is the value from which the number turns red. */
function stat(title, description, expr, { unit = 'short', redFrom } = {}) {
  const steps =
    redFrom === undefined
      ? [{ color: 'text', value: null }]
      : [
          { color: 'green', value: null },
          { color: 'red', value: redFrom },
        ];
  return {
    type: 'stat',
    title,
    description,
    fieldConfig: { defaults: { unit, decimals: 0, thresholds: { mode: 'absolute', steps } }, overrides: [] },
    options: { graphMode: 'none', reduceOptions: { calcs: ['lastNotNull'] } },
    targets: [{ refId: 'A', expr, instant: true }],
  };
}

function graph(title, unit, series) {
  return {
    type: 'timeseries',
    title,
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    options: { tooltip: { mode: 'multi' }, legend: { showLegend: true, displayMode: 'list', placement: 'bottom' } },
    targets: Object.entries(series).map(([legendFormat, expr], at) => ({ refId: 'ABCDEF'[at], expr, legendFormat })),
  };
}

const listed = (kind) => `max(${of('worklist_entries', `kind="${kind}"`)})`;
const anyIsBad = { redFrom: 1 };

/** Sections, each with lines of panels that share the width. */
const SECTIONS = {
  'Is money at risk?': [
    [
      stat('Unknown', 'The host may or may not have booked these.', listed('unknown'), anyIsBad),
      stat('Undelivered', 'The host does not have these.', listed('undelivered'), anyIsBad),
      stat('Doubled', 'The host may have booked these twice.', listed('doubled'), anyIsBad),
      stat('Oldest entry', 'Red after a day.', `max(${of('worklist_oldest_age_seconds')})`, {
        unit: 's',
        redFrom: 86_400,
      }),
    ],
    [
      stat('Store has forgotten', 'It lost records within the retention time.', `max(${of('store_forgot')})`, {
        unit: 'bool_yes_no',
        ...anyIsBad,
      }),
      stat('Only in the log', 'Undelivered, and not listed.', `sum(${total('unlisted_undelivered_total')})`, anyIsBad),
      stat(
        'Passed unread',
        'Advices in a form that the proxy cannot protect.',
        `sum(${total('messages_total', 'decision="unprotected"')})`,
        anyIsBad,
      ),
      stat(
        'Proxies observing',
        'These stop no doubles.',
        `count(${of('build_info', 'mode="observe"')}) or vector(0)`,
        anyIsBad,
      ),
    ],
    [
      graph('Worklist', 'short', { '{{kind}}': `max by (kind) (${of('worklist_entries')})` }),
      graph('Money on the worklist', 'short', {
        '{{currency}}, {{direction}}': `max by (currency, direction) (sum without (kind) (${of('worklist_amount')}))`,
      }),
      graph('Status calls for unknown outcomes', 'ops', counters('status_polls')),
    ],
    [
      stat('Kept for delivery', 'Listed advices that the proxy can send itself.', `max(${of('kept_advices')})`),
      graph('Deliveries', 'ops', { '{{outcome}}': `sum by (outcome) (${rate('deliveries_total')})` }),
    ],
  ],
  'Is the host well?': [
    [
      graph('Tries by outcome', 'ops', { '{{outcome}}': `sum by (outcome) (${rate('host_outcomes_total')})` }),
      graph('TECH responses and stray replies', 'ops', counters('tech_responses', 'stray_replies')),
      graph('Time at the host', 's', quantiles('host_duration_seconds')),
      graph('Advices held back from a sick host', 'bool_yes_no', { '{{instance}}': of('host_sick') }),
    ],
    [
      graph('Hosts that take connections', 'bool_yes_no', { '{{host}}': `min by (host) (${of('host_up')})` }),
      graph('Connections to hosts', 'short', {
        '{{host}}': `sum by (host) (${of('host_connections')})`,
        'waiting for {{host}}': `sum by (host) (${of('host_queue_length')})`,
      }),
      graph('Advices under way', 'short', {
        'in flight': `sum(${of('advices_in_flight')})`,
        waiting: `sum(${of('advices_waiting')})`,
      }),
      graph('Trouble with connections to hosts', 'ops', counters('failed_dials', 'abandoned_exchanges')),
    ],
  ],
  'Can terminals connect?': [
    [
      graph("Terminals' connections", 'short', { '{{route}}': `sum by (route) (${of('terminal_connections')})` }),
      graph(
        'Turned away',
        'ops',
        counters('refused_connections', 'failed_handshakes', 'malformed_requests', 'dropped_frames'),
      ),
      graph('Time left on certificates', 's', {
        '{{route}} {{setting}}': `min by (route, setting) (${of('certificate_expiry_timestamp_seconds')}) - time()`,
      }),
    ],
  ],
  'Is the proxy well?': [
    [
      stat('Proxies up', 'Those that Prometheus reaches.', `count(${of('build_info')}) or vector(0)`),
      stat('Degraded', 'Proxies whose store cannot record advices.', `sum(${of('degraded')})`, anyIsBad),
      stat('Refused reloads', 'The old settings stayed.', `sum(${total('reload_failures_total')})`, anyIsBad),
      stat('Sweeper lag', 'Red after an hour.', `max(${of('sweeper_lag_seconds')})`, { unit: 's', redFrom: 3600 }),
      ...['reconciliation', 'backup'].map((job) =>
        stat(
          `Since the last ${job}`,
          'Red after 26 hours, and zero until the first.',
          `(time() - max(${of(`last_${job}_timestamp_seconds`)})) * sgn(max(${of(`last_${job}_timestamp_seconds`)}))`,
          { unit: 's', redFrom: 26 * 3600 },
        ),
      ),
    ],
    [
      graph('Proxies degraded, by cause', 'short', { '{{cause}}': `sum by (cause) (${of('store_fault')})` }),
      graph('Messages by decision', 'ops', { '{{decision}}': `sum by (decision) (${rate('messages_total')})` }),
      graph('Time added by the proxy', 's', quantiles('added_duration_seconds')),
      graph('Time for a commit', 's', quantiles('commit_duration_seconds')),
    ],
    [
      graph('Size', 'bytes', {
        store: `max(${of('store_size_bytes')})`,
        'write-ahead log': `max(${of('store_wal_size_bytes')})`,
        memory: `max(${of('resident_memory_bytes')})`,
      }),
      graph('Log lines not written', 'ops', { '{{reason}}': `sum by (reason) (${rate('dropped_log_lines_total')})` }),
      graph('Store trouble', 'ops', counters('store_errors', 'unchecked_requests', 'dropped_marks')),
      graph(
        'MAC trouble',
        'ops',
        counters('stale_trailers', 'unverified_originals', 'host_mac_mismatches', 'signer_errors'),
      ),
    ],
  ],
  'How many doubles were stopped?': [
    [
      stat('Retransmissions kept from the host', 'Replayed or pending, in enforce mode.', retransmissionsIn('enforce')),
      stat('Would have been kept', 'The same in observe mode, where the host got them.', retransmissionsIn('observe')),
    ],
    [
      graph('Retransmissions and duplicates recognised, in either mode', 'ops', {
        '{{decision}}': `sum by (decision) (${rate('messages_total', 'decision=~"replayed|pending|duplicate|over_limit"')})`,
      }),
    ],
  ],
};

function layOut() {
  const panels = [];
  let y = 0;
  const place = (line, h) => {
    const w = 24 / line.length;
    line.forEach((panel, at) => panels.push({ id: panels.length + 1, ...panel, gridPos: { x: at * w, y, w, h } }));
    y += h;
  };
  for (const [title, lines] of Object.entries(SECTIONS)) {
    place([{ type: 'row', title, collapsed: false, panels: [] }], 1);
    for (const line of lines)
      place(
        line.map((panel) => ({ ...panel, datasource: DATASOURCE })),
        line[0].type === 'stat' ? 4 : 7,
      );
  }
  return panels;
}

const choice = (name) => ({
  type: 'query',
  name,
  datasource: DATASOURCE,
  query: `label_values(nexo_once_build_info, ${name})`,
  refresh: 2,
  includeAll: true,
  // Matches a missing label too, as outside Kubernetes.
  allValue: '.*',
  current: { text: 'All', value: '$__all' },
});

export const dashboard = {
  uid: 'nexo-once',
  title: 'nexo-once',
  schemaVersion: 39,
  graphTooltip: 1,
  refresh: '30s',
  time: { from: 'now-6h', to: 'now' },
  templating: {
    list: [{ type: 'datasource', name: 'datasource', query: 'prometheus' }, choice('namespace'), choice('job')],
  },
  panels: layOut(),
};
