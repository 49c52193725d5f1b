// `npm run bench` runs the first of these; `npm run bench -- NAME…` or `-- all` runs others.
import { cpus } from 'node:os';
import { authorisations } from './authorisations.js';
import { batches } from './batches.js';
import { delivery } from './delivery.js';
import { fullStore } from './full-store.js';
import { handshakes } from './handshakes.js';
import { interfaces } from './interfaces.js';
import { outage } from './outage.js';
import { againstThePeer } from './peer.js';
import { onPostgres } from './postgres.js';
import { LOAD_CORE, run } from './rig.js';
import { slowDisk } from './slow-disk.js';
import { trace } from './trace.js';
import { upgrade } from './upgrade.js';

const BENCHMARKS = {
  peer: againstThePeer,
  authorisations,
  handshakes,
  batches,
  outage,
  delivery,
  slow: slowDisk,
  full: fullStore,
  interfaces,
  postgres: onPostgres,
  upgrade,
  trace,
};

const asked = process.argv.slice(2);
const names = asked.includes('all') ? Object.keys(BENCHMARKS) : asked.length > 0 ? asked : ['peer'];
const unknown = names.find((name) => !(name in BENCHMARKS));
if (unknown) throw new Error(`no benchmark ${unknown}; there are ${Object.keys(BENCHMARKS).join(', ')}`);

// A machine's OpenSSL settings can make clients offer a slow curve first.
process.env.OPENSSL_CONF = '/dev/null';
console.log(`Node ${process.versions.node}, ${process.arch}, ${cpus().length} cores`);
await run('taskset', ['-a', '-p', '-c', LOAD_CORE, String(process.pid)]);
for (const name of names) await BENCHMARKS[name]();
