import { once } from 'node:events';
import { createServer } from 'node:net';

// Test files run side by side. The system may give any port that it chose to another process as soon as it is free.
// So each process takes a block from below the system's range, and holds the block by listening on its first port.
const [FIRST, END, BLOCK] = [20_000, 32_000, 200];

/** Gives the server, or undefined if the port is taken. */
async function listenOn(port) {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
    return server.unref();
  } catch (error) {
    if (error.code === 'EADDRINUSE') return undefined;
    throw error;
  }
}

async function takeBlock() {
  const blocks = (END - FIRST) / BLOCK;
  for (let index = 0; index < blocks; index++) {
    const start = FIRST + ((process.pid + index) % blocks) * BLOCK;
    if (await listenOn(start)) return start;
  }
  throw new Error('no block of ports is free');
}

let block;
let given = 0;

/** For a program that cannot pick its own, or a server that goes down and comes back. No other test file gets it. */
export async function freePort() {
  const start = await (block ??= takeBlock());
  for (let tries = 0; tries < BLOCK; tries++) {
    const port = start + 1 + (given++ % (BLOCK - 1));
    const server = await listenOn(port);
    if (!server) continue;
    await once(server.close(), 'close');
    return port;
  }
  throw new Error('no port is free');
}

/** Puts a free port in place of port 0. */
export const withFreePort = async (url = 'http://127.0.0.1:0') =>
  url.endsWith(':0') ? `${url.slice(0, -1)}${await freePort()}` : url;
