import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { ConfigError } from '../config/load.ts';
import { causeOf } from '../runtime/cause.ts';
import { systemUser } from '../runtime/system-user.ts';
import { refuseOpenAccess } from './access/address.ts';
import { OpenIdProvider } from './access/oidc.ts';
import { randomId } from './access/sessions.ts';
import { createApp } from './app.tsx';
import type { Services } from './context.ts';
import { Uploads } from './pages/reconcile/uploads.tsx';

/** Longer than the largest file takes to compare. */
const SILENCE_MS = 5 * 60_000;

export interface RunningConsole {
  /** What to open in a browser. Without OpenID Connect it signs in. */
  link: string;
  stop(): Promise<void>;
}

export async function startConsole(services: Services): Promise<RunningConsole> {
  const { listen, url, oidc } = services.settings.console;
  refuseOpenAccess(services.settings.console);
  const method = oidc.issuer
    ? new OpenIdProvider(oidc.issuer, oidc)
    : { token: randomId(), user: { name: systemUser(), mayChange: true } };
  const uploads = new Uploads(services.clock);
  // Left alone, the adapter would replace this process's Request and Response.
  const answer = getRequestListener(createApp(services, method, uploads).fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void answer(request, response));
  // A download that nobody reads would keep the store open.
  server.setTimeout(SILENCE_MS);
  const { hostname, port } = urlToHttpOptions(listen);
  await once(server.listen({ host: hostname, port }), 'listening').catch((error: unknown) => {
    throw new ConfigError(`console.listen: cannot listen there (${causeOf(error)})`);
  });
  const address = `${listen.hostname}:${(server.address() as AddressInfo).port}`;
  return {
    link: `${url?.origin ?? `http://${address}`}/${'token' in method ? `?token=${method.token}` : ''}`,
    async stop() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
      uploads.close();
    },
  };
}
