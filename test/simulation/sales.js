import { MacKeys } from '#src/protocols/nexo/mac/verifier';
import { NexoProtocol } from '#src/protocols/nexo/protocol';
import { Fleet, HOLD_MS, NoProxy } from './fleet.js';

// What the simulations of nexo share.

const POLICY = { retransmissionLimit: 5, whenPending: 'auto', repeatedOriginal: 'auto' };

export const text = (xml, name) => new RegExp(`<${name}>([^<]*)`).exec(xml)?.[1];
export const post = (front, xml, replica) =>
  front.send({ method: 'POST', path: '/', headers: [], body: Buffer.from(xml) }, replica);

/** What stands in front of the host: proxies in a `mode`, or with `none` nothing. */
export function frontOf(world, host, mode, delivery) {
  if (mode === 'none') return new NoProxy(world, host);
  const settings = { holdMs: HOLD_MS, macKeys: new MacKeys([], 0), pois: { own: new Map(), usual: POLICY } };
  const protocolFor = (clock, monitor) => new NexoProtocol(settings, clock, monitor);
  return new Fleet(world, host, protocolFor, { observes: mode === 'observe', delivery });
}
