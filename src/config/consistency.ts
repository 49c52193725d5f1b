import { isAbsolute } from 'node:path';
import { usesFrames, usesTls } from '../transport/dialer.ts';
import { ConfigError } from './load.ts';
import type { Settings } from './schema.ts';

/** Checks what only several settings together can get wrong, for running a proxy. Gives the host's URL. */
export function checkForServing(settings: Settings): URL {
  const { protocol, listen, upstream, tls, upstreamTls, store, statusUrl, explicitStorage } = settings;
  if (!upstream)
    throw new ConfigError('upstream: expected the URL of the host, such as --upstream http://127.0.0.1:9000');
  const isSet = (group: object): boolean => Object.values(group).some((given) => given !== undefined);
  // A dataDir that was given has been made absolute, and the default has not.
  const faults: [isWrong: boolean, message: string][] = [
    [
      protocol === 'qospay' && (usesFrames(listen) || usesFrames(upstream)),
      'listen, upstream: expected http or https for QOSPAY',
    ],
    [
      protocol === 'qospay' && statusUrl !== undefined,
      'statusUrl: expected none for QOSPAY, which has qospay.statusPath',
    ],
    [
      upstream.pathname.length + upstream.search.length > 1 && (!usesFrames(listen) || usesFrames(upstream)),
      "upstream: expected no path, since each request keeps its own; put it in the terminals' URL",
    ],
    [
      usesTls(listen) && !(tls.certFile && tls.keyFile),
      'tls: expected certFile and keyFile for an https or tls listener',
    ],
    [!usesTls(listen) && isSet(tls), 'listen: expected https or tls, since tls is set'],
    [
      !usesTls(upstream) && statusUrl?.origin.protocol !== 'https:' && isSet(upstreamTls),
      'upstream: expected https or tls, since upstreamTls is set',
    ],
    [!upstreamTls.certFile !== !upstreamTls.keyFile, 'upstreamTls: expected certFile and keyFile together'],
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
  const messages = faults.filter(([isWrong]) => isWrong).map(([, message]) => message);
  if (messages.length > 0) throw new ConfigError(messages.join('\n'));
  return upstream;
}
