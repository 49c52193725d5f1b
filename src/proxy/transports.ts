import type { Socket } from 'node:net';
import type { Settings } from '../config/schema.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { type Dialer, usesFrames } from '../transport/dialer.ts';
import { FrameLink } from '../transport/frames/link.ts';
import { frameListener } from '../transport/frames/listener.ts';
import { HttpLink } from '../transport/http/link.ts';
import { httpListener } from '../transport/http/listener.ts';
import { streamTo } from '../transport/http/pass-through.ts';
import { passToFrames } from '../transport/http/pass-to-frames.ts';
import type { Listener, ListenerOptions } from '../transport/listener.ts';
import type { Route } from '../transport/relay.ts';
import { type Link, PooledUpstream } from '../transport/upstream.ts';
import type { Handler, Upstream } from '../transport/wire.ts';

/** Picks each side's wire format from its URL. Any listener works with any upstream. */

export function upstreamOver(dialer: Dialer, exchangeOf: Handler['exchangeOf'], monitor: Monitor): Upstream {
  const linkOver = (socket: Socket): Link =>
    usesFrames(dialer.url)
      ? new FrameLink(socket, (message) => exchangeOf(message)?.role !== 'rejection')
      : new HttpLink(socket, dialer.url);
  return new PooledUpstream(dialer, linkOver, exchangeOf, monitor);
}

export function listenerFor(
  settings: Settings,
  dialer: Dialer,
  route: Route,
  parts: Omit<ListenerOptions, 'limits' | 'upstream'>,
): Listener {
  const { connections, idle: idleMs, slowSender: slowSenderMs } = settings.limits;
  const options = { ...parts, upstream: route.upstream, limits: { connections, idleMs, slowSenderMs } };
  const { url } = dialer;
  if (usesFrames(settings.listen)) return frameListener(options, route, (url.pathname || '/') + url.search);
  return httpListener(options, usesFrames(url) ? passToFrames(route) : streamTo(dialer));
}
