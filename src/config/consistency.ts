import { isAbsolute } from 'node:path';
import { addressOf, usesFrames, usesTls } from '../transport/dialer.ts';
import { ConfigError } from './load.ts';
import { type RouteSettings, routesOf } from './routes.ts';
import type { Settings } from './schema.ts';

type Fault = [isWrong: boolean, message: string];

const isSet = (group: object): boolean => Object.values(group).some((given) => given !== undefined);

/** Checks what only several settings together can get wrong, for running a proxy. Gives its routes. */
export function checkForServing(settings: Settings): RouteSettings[] {
  if (!settings.upstream && !settings.routes)
    throw new ConfigError('upstream: expected the URL of the host, such as --upstream http://127.0.0.1:9000');
  const routes = routesOf(settings);
  const faults = [
    ...routes.flatMap((route, index) => routeFaults(route, routes.slice(0, index), settings)),
    ...generalFaults(settings, routes),
  ];
  const messages = faults.filter(([isWrong]) => isWrong).map(([, message]) => message);
  if (messages.length > 0) throw new ConfigError(messages.join('\n'));
  return routes;
}

function routeFaults(route: RouteSettings, earlier: RouteSettings[], { protocol, statusUrl }: Settings): Fault[] {
  const { prefix, listen, upstream, tls, upstreamTls } = route;
  const hasPath = upstream.some(({ pathname, search }) => pathname.length + search.length > 1);
  const servesStatusCalls = prefix === '' && statusUrl?.origin.protocol === 'https:';
  const { host, port } = addressOf(listen);
  const faults: Fault[] = [
    [
      protocol === 'qospay' && [listen, ...upstream].some(usesFrames),
      'listen, upstream: expected http or https for QOSPAY',
    ],
    [
      upstream.some(usesFrames) && !upstream.every(usesFrames),
      'upstream: expected hosts that are all http or https, or all tcp or tls',
    ],
    [new Set(upstream.map((url) => url.host)).size < upstream.length, 'upstream: expected each host once'],
    [
      hasPath && (!usesFrames(listen) || upstream.some(usesFrames)),
      "upstream: expected no path, since each request keeps its own; put it in the terminals' URL",
    ],
    [
      port !== 0 && earlier.map((other) => addressOf(other.listen)).some((it) => it.host === host && it.port === port),
      'listen: expected an address that no other route has',
    ],
    [
      upstream.some((url) => reaches(url, listen)),
      'listen: the same address as upstream, so the host or the proxy would get EADDRINUSE; give each its own port',
    ],
    [
      usesTls(listen) && !(tls.certFile && tls.keyFile),
      'tls: expected certFile and keyFile for an https or tls listener',
    ],
    [!usesTls(listen) && isSet(tls), 'listen: expected https or tls, since tls is set'],
    [
      !upstream.some(usesTls) && !servesStatusCalls && isSet(upstreamTls),
      'upstream: expected https or tls, since upstreamTls is set',
    ],
    [!upstreamTls.certFile !== !upstreamTls.keyFile, 'upstreamTls: expected certFile and keyFile together'],
  ];
  return faults.map(([isWrong, message]) => [isWrong, prefix + message]);
}

function reaches(dialled: URL, listener: URL): boolean {
  const [to, on] = [addressOf(dialled), addressOf(listener)];
  const isLocal = ['127.0.0.1', 'localhost'].includes(to.host) && ['0.0.0.0', '::', '127.0.0.1'].includes(on.host);
  return to.port === on.port && (to.host === on.host || isLocal);
}

function generalFaults(settings: Settings, routes: RouteSettings[]): Fault[] {
  const { protocol, store, statusUrl, explicitStorage } = settings;
  const isUnused = (name: 'tls' | 'upstreamTls'): boolean =>
    isSet(settings[name]) && !routes.some((route) => route[name] === settings[name]);
  return [
    [isUnused('tls'), 'tls: no route uses it; expected an https or tls listener with no tls of its own'],
    [
      isUnused('upstreamTls') && statusUrl?.origin.protocol !== 'https:',
      'upstreamTls: no route uses it; expected an https or tls host on a route with no upstreamTls of its own',
    ],
    [
      protocol === 'qospay' && statusUrl !== undefined,
      'statusUrl: expected none for QOSPAY, which has qospay.statusPath',
    ],
    [
      protocol === 'qospay' && settings.delivery !== 'off',
      'delivery: expected off for QOSPAY, whose applications keep their own payments',
    ],
    [
      settings.delivery === 'auto' && settings.deliverAfter >= settings.summaryRetention,
      'deliverAfter: expected less than summaryRetention, after which a kept advice is erased',
    ],
    // A dataDir that was given has been made absolute, and the default has not.
    [
      explicitStorage && store.url === undefined && !isAbsolute(settings.dataDir),
      'dataDir: expected a folder on a volume that outlives this container, or store.url',
    ],
    [
      explicitStorage && store.keyFile === undefined,
      'store.keyFile: expected a file with a store key; make one with `openssl rand -hex 32`',
    ],
    [
      store.url !== undefined && store.keyFile === undefined,
      'store.keyFile: expected a key that all replicas share, since store.url is set',
    ],
  ];
}
