import * as v from 'valibot';
import { parseStatusUrl } from '../protocols/nexo/status-url.ts';
import { group, leavesOf, optional, setting, table } from './setting.ts';
import {
  asOneItem,
  databaseUrl,
  duration,
  endpoint,
  endpoints,
  headerRow,
  hostAndPort,
  listOf,
  oneOf,
  path,
  separator,
  signerUrl,
  size,
  text,
  value,
  wholeNumber,
  yesOrNo,
} from './values.ts';

const SCHEMES = ['http', 'https', 'tcp', 'tls'];

const retransmissionLimit = wholeNumber(0, 999);
const whenPending = oneOf('auto', 'susp', 'wait');
const repeatedOriginal = oneOf('auto', 'forward', 'replay');

const statusUrl = value(
  'an http or https URL with {function} and {xchgId} in its path or query, and no other fields than those of a summary',
  parseStatusUrl,
);

const urlPath = value('a path that starts with /', (given) => (/^\/[!-~]*$/.test(given) ? given : undefined));
const headerName = value('the name of a header', (given) => (/^[\w-]+$/.test(given) ? given : undefined));
const currency = value('three letters, such as EUR', (given) =>
  /^[a-z]{3}$/i.test(given) ? given.toUpperCase() : undefined,
);
const statuses = v.pipe(listOf(text), v.minLength(1, 'expected at least one status'));

/** AD FS takes a resource's name in front of a scope. */
const scopes = v.pipe(
  listOf(text),
  v.transform((items) => items.flatMap((item) => item.split(/\s+/))),
  v.check((items) => items.some((item) => /(?:^|\/)openid$/.test(item)), 'expected openid among them'),
);

const macKey = v.pipe(
  table({
    id: text,
    version: v.optional(text),
    keyFile: v.optional(path),
    bdkFile: v.optional(path),
    signer: v.optional(signerUrl),
    responseKey: v.optional(oneOf('response', 'request', 'both')),
    padding: v.optional(oneOf('none', 'method1', 'method2')),
    macBytes: v.optional(wholeNumber(4, 16)),
  }),
  v.check(
    ({ keyFile, bdkFile, signer }) => [keyFile, bdkFile, signer].filter(Boolean).length === 1,
    'expected one of keyFile, bdkFile and signer',
  ),
);

const hosts = endpoints(endpoint(SCHEMES, { withPath: true }));
const upstreamConnections = wholeNumber(1, 1_000_000);

const tls = {
  certFile: optional(path, "The listener's certificate chain, in PEM."),
  keyFile: optional(path, 'Its private key.'),
  clientCaFile: optional(path, 'If set, terminals must show a certificate from these authorities.'),
};

const upstreamTls = {
  caFile: optional(path, "The authorities of the host's certificate, in place of Node's own. It is always verified."),
  certFile: optional(path, 'A client certificate to show the host.'),
  keyFile: optional(path, 'Its private key.'),
  serverName: optional(text, "The name in the host's certificate, if it is not the one in `upstream`."),
};

const route = table({
  listen: endpoint(SCHEMES),
  upstream: hosts,
  upstreamConnections: v.optional(upstreamConnections),
  tls: v.optional(table(tls)),
  upstreamTls: v.optional(table(upstreamTls)),
});

export const schema = group({
  protocol: setting(oneOf('nexo', 'qospay'), 'nexo', 'What the proxy stands in front of.'),
  listen: setting(
    endpoint(SCHEMES),
    'http://127.0.0.1:8080',
    'Where terminals connect: `http`, `https`, `tcp` or `tls`.',
  ),
  upstream: optional(
    hosts,
    'The host, or a list of it and its [standbys](terminals.md#standby-hosts). `serve` needs this or `routes`. It has a path only for an HTTP host behind a `tcp` or `tls` listener.',
  ),
  upstreamConnections: optional(
    upstreamConnections,
    'The most [connections](terminals.md#a-host-with-few-connections) that a route opens to each of its hosts.',
  ),
  routes: optional(
    v.pipe(v.array(route, 'expected a list of routes'), v.minLength(1, 'expected at least one route')),
    '[Several listeners](terminals.md#several-listeners), each with its own hosts, in place of `listen` and `upstream`.',
  ),
  admin: setting(hostAndPort, '127.0.0.1:9464', 'Where `/metrics`, `/healthz` and `/readyz` are served.'),
  currencies: setting(
    listOf(currency),
    ['EUR', 'GBP', 'USD', 'XXX'],
    "The currencies in which the metrics give the worklist's money. XXX stands for advices that name none. All others are added up as `other`.",
  ),
  dataDir: setting(
    path,
    './data',
    'The folder of the SQLite store, and of the store key unless `store.keyFile` is set.',
  ),
  explicitStorage: setting(
    yesOrNo,
    'false',
    'Refuse to start on the default `dataDir`, or with no `store.keyFile`. The image sets it.',
  ),
  store: group({
    url: optional(
      databaseUrl,
      'A PostgreSQL database that replicas share, in place of SQLite. It needs `store.keyFile`.',
      { secret: true },
    ),
    lease: setting(duration, '15s', 'With PostgreSQL, how long a replica may be silent before its tries are unknown.'),
    keyFile: optional(path, 'Store keys: 32 bytes as hex, one a line, newest first.'),
    maxSize: optional(size, 'The store refuses new advices near this size. Unset, the limit is its volume.'),
  }),
  tls: group(tls),
  upstreamTls: group(upstreamTls),
  mode: setting(
    oneOf('enforce', 'observe'),
    'enforce',
    '`observe` records and counts, but forwards everything unchanged.',
  ),
  hold: setting(duration, '3m', 'How long to wait for the host, counted again from each retransmission.'),
  retention: setting(duration, '48h', 'How long an advice is held from its arrival, and a duplicate mark kept.'),
  summaryRetention: setting(duration, '30d', "How long an advice's summary stays after that."),
  auditRetention: setting(duration, '400d', 'How long a record of the audit trail is kept.'),
  retransmissionLimit: setting(
    retransmissionLimit,
    '5',
    'The highest counter that is answered. Tries that the proxy itself delays do not count.',
  ),
  whenPending: setting(
    whenPending,
    'auto',
    'What a retransmission gets while the outcome is open: `susp`, `wait`, or by its version (`auto`).',
  ),
  repeatedOriginal: setting(
    repeatedOriginal,
    'auto',
    'An original that matches a held advice. `auto` forwards it, unless it arrives behind its own retransmission; `forward` always does; `replay` never does, for terminals that resend with no counter.',
  ),
  batchRepeatsAdvices: setting(
    yesOrNo,
    'false',
    'Terminals put sales that they have sent as advices into their [batches](sales.md#batches) too, and the host books them once. Such sales are then not listed as doubled.',
  ),
  pois: setting(
    v.record(
      text,
      table({
        retransmissionLimit: v.optional(retransmissionLimit),
        whenPending: v.optional(whenPending),
        repeatedOriginal: v.optional(repeatedOriginal),
        batchRepeatsAdvices: v.optional(yesOrNo),
      }),
      'expected POI ids, each with its settings',
    ),
    {},
    'The four settings above for single terminals, by `Envt/POI/Id/Id`, else `Hdr/InitgPty/Id`.',
  ),
  macKeys: setting(
    v.array(macKey, 'expected a list of keys'),
    [],
    'Keys for security trailers: see [Terminals](terminals.md#keys).',
  ),
  signerTimeout: setting(duration, '2s', 'How long to wait for an external signer.'),
  nothingToReverse: optional(
    oneOf('DECL', 'TECH'),
    'The code with which the host answers a reversal of nothing. The POI then gets APPR.',
  ),
  delivery: setting(
    oneOf('off', 'manual', 'auto'),
    'off',
    'Keep listed advices, encrypted, and [deliver](delivery.md) those that the host lacks: when a person asks (`manual`), or also unasked (`auto`). `off` erases what is kept.',
  ),
  deliverAfter: setting(
    duration,
    '10m',
    "With `auto`, how long after its terminal's last try, and after its resolution, an advice is delivered.",
  ),
  statusUrl: optional(
    statusUrl,
    'Where to ask about unknown advices: see the [runbook](runbook.md#resolving-automatically).',
    { secret: true },
  ),
  poll: group({
    after: setting(
      v.pipe(listOf(duration), v.minLength(1, 'expected at least one duration')),
      ['5s', '15s', '30s', '60s'],
      'The pauses before status calls, each within 10%. The last repeats.',
    ),
    recheck: setting(duration, '5s', 'The pause before an *absent* is confirmed.'),
    giveUp: setting(duration, '30m', 'When to stop asking. The entry stays on the worklist.'),
  }),
  qospay: group({
    wait: setting(duration, '30s', "How long a caller's connection is held while its payment is in doubt."),
    merchantHeader: optional(
      headerName,
      'A request header that names the merchant. Unset, the proxy serves one merchant.',
    ),
    paymentPaths: setting(
      v.pipe(listOf(urlPath), v.minLength(1, 'expected at least one path')),
      ['/api/v1/payment/collections/request', '/api/v1/payment/funds-transfer/initiate'],
      'The financial POSTs.',
    ),
    safePaths: setting(listOf(urlPath), [], 'Other POSTs that are safe to retry, as GETs are.'),
    statusPath: setting(
      v.pipe(urlPath, v.includes('{transRef}', 'expected {transRef} in it')),
      '/api/v1/transactions/status/{transRef}',
      'The status call.',
    ),
    absentStatus: setting(
      wholeNumber(200, 499),
      '404',
      'A status call with this code and a JSON `success: false` means *absent*.',
    ),
    absentText: optional(text, 'If set, its `message` must also contain this.'),
    succeeded: setting(statuses, ['SUCCESSFUL'], 'The values of `data.status` that mean paid.'),
    failed: setting(statuses, ['FAILED'], 'Those that mean failed for good.'),
  }),
  reconcile: group({
    columns: optional(
      text,
      "The columns of the host's booking file, by heading or position, such as `poi=Terminal,txRef=Ref,amount=#5`.",
    ),
    where: optional(
      listOf(text, asOneItem),
      'Which rows are bookings, such as `Status=OK,SETTLED`, or a list of such tests.',
    ),
    headerRow: optional(headerRow, 'The row that has the headings, or 0 for none.'),
    separator: optional(separator, 'What stands between cells: one character, `tab`, `space` or `tilde`.'),
    decimalMark: optional(oneOf('.', ','), 'The decimal mark of its amounts: `.` or `,`.'),
    reversalTypes: optional(
      text,
      'The values in its `type` column that mean a reversal or a cancellation, such as `REV,VOID`.',
    ),
    refundTypes: optional(text, 'Those that mean a refund.'),
  }),
  console: group({
    listen: setting(
      hostAndPort,
      '127.0.0.1:9465',
      'Where `nexo-once console` serves. Any address but loopback needs `console.oidc`.',
    ),
    url: optional(
      endpoint(['http', 'https']),
      'The address that browsers use, if something stands in front of the console.',
    ),
    oidc: group({
      issuer: optional(
        endpoint(['http', 'https'], { withPath: true }),
        'The OpenID Connect provider that signs people in.',
      ),
      clientId: optional(text, "The console's client id there."),
      clientSecretFile: optional(path, 'A file with its client secret.'),
      resolverGroup: optional(text, 'The group whose members may change anything. Everyone else can only read.'),
      groupsClaim: setting(text, 'groups', "The claim that lists a person's groups."),
      scopes: optional(
        scopes,
        'Exactly the scopes to ask for. Unset, they are `openid`, `profile` and `email`, and `groups` if the provider allows it.',
      ),
    }),
  }),
  limits: group({
    connections: setting(
      wholeNumber(1, 1_000_000),
      '16384',
      'Open connections on each listener. At the limit an idle one or a slow sender makes way; if there is none, 503.',
    ),
    memory: optional(
      size,
      "The memory to keep within, by holding fewer connections and waiting advices. By default it is the container's or the service's limit.",
    ),
    advicesInFlight: setting(
      wholeNumber(1, 1_000_000),
      '1024',
      'Advices with the host at once. More wait their turn, within `hold`; requests are not counted.',
    ),
    duplicateCheck: setting(
      duration,
      '15ms',
      'How long a request waits for the store to say whether it is an exact copy. After that it passes unchecked.',
    ),
    idle: setting(duration, '11m', "How long a connection may be idle. Keep it above your load balancer's."),
    slowSender: setting(duration, '65s', 'How long a sender may take over its headers, and again over its message.'),
    drain: setting(duration, '30s', 'How long to go on serving after SIGTERM, while the messages then in flight end.'),
  }),
  logLevel: setting(
    oneOf('debug', 'info', 'warn', 'error', 'silent'),
    'info',
    '`debug` logs every message; `info` all but those that the host answered.',
  ),
});

export type Settings = v.InferOutput<typeof schema>;

export const LEAVES = leavesOf(schema);
