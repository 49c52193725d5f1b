import { authority, listenerFlags, upstreamFlags } from './certificates.js';
import { rig, startHost } from './proxy.js';

const trusted = authority();
const own = trusted.issue();
const isSecure = (scheme) => scheme === 'https' || scheme === 'tls';

/** Makes rigs with these schemes, and client certificates wherever there is TLS. */
export const over =
  (listen, upstream) =>
  async (t, settings = {}) => {
    const tls = { cert: own.cert, key: own.key, ca: trusted.ca };
    const host = await startHost(t, undefined, {
      url: `${upstream}://127.0.0.1:0`,
      tls: isSecure(upstream) ? { ...tls, requestCert: true } : undefined,
    });
    const flags = {
      ...(isSecure(listen) && listenerFlags(own, trusted)),
      ...(isSecure(upstream) && upstreamFlags(own, trusted)),
    };
    const started = await rig(t, { listen: `${listen}://127.0.0.1:0`, ...flags, ...settings }, { host, tls });
    const { send } = started;
    // The rig's clock stands still, so silence would never end in a close.
    return Object.assign(started, { send: (message, options) => send(message, { halfCloses: true, ...options }) });
  };
