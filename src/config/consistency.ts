import { usesFrames, usesTls } from '../transport/dialer.ts';
import { ConfigError } from './load.ts';
import type { Settings } from './schema.ts';

/** Checks what only several settings together can get wrong, for running a proxy. Gives the host's URL. */
export function checkForServing(settings: Settings): URL {
  const { listen, upstream, tls, upstreamTls, store } = settings;
  if (!upstream)
    throw new ConfigError('upstream: expected the URL of the host, such as --upstream http://127.0.0.1:9000');
  const isSet = (group: object): boolean => Object.values(group).some((given) => given !== undefined);
  const faults: [isWrong: boolean, message: string][] = [
    [
      upstream.pathname.length + upstream.search.length > 1 && (!usesFrames(listen) || usesFrames(upstream)),
      "upstream: expected no path, since each request keeps its own; put it in the terminals' URL",
    ],
    [
      usesTls(listen) && !(tls.certFile && tls.keyFile),
      'tls: expected certFile and keyFile for an https or tls listener',
    ],
    [!usesTls(listen) && isSet(tls), 'listen: expected https or tls, since tls is set'],
    [!usesTls(upstream) && isSet(upstreamTls), 'upstream: expected https or tls, since upstreamTls is set'],
    [!upstreamTls.certFile !== !upstreamTls.keyFile, 'upstreamTls: expected certFile and keyFile together'],
    [
      store.url !== undefined && store.keyFile === undefined,
      'store.keyFile: expected a key that all replicas share, since store.url is set',
    ],
  ];
  const messages = faults.filter(([isWrong]) => isWrong).map(([, message]) => message);
  if (messages.length > 0) throw new ConfigError(messages.join('\n'));
  return upstream;
}
