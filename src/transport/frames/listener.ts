import { type Server, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import type { Route } from '../relay.ts';
import { Listener, type ListenerOptions } from '../listener.ts';
import { FrameConnection } from './connection.ts';

export function frameListener(options: ListenerOptions, route: Route, path: string): Listener {
  const socketOptions = { allowHalfOpen: true, noDelay: true };
  const server: Server = options.tls
    ? createTlsServer({ ...socketOptions, ...options.tls })
    : createServer(socketOptions);
  const listener: Listener = new Listener(server, options, {
    admitted: (socket) => new FrameConnection(context, socket),
    refused: (socket) => socket.destroy(),
  });
  const context = { ...options, tracker: listener.tracker, route, path };
  return listener;
}
