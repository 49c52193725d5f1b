// Terminals in a process of their own. The parent sends a job, and gets its result.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectTls, createSecureContext } from 'node:tls';
import pLimit from 'p-limit';
import { onTheWire, readMessages, tlsOptionsOf, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION } from './messages.js';

const AUTHORISE_EVERY_MS = 20;
const AUTHORISATION_TIMEOUT_MS = 10_000;
const ADVICE_TIMEOUT_MS = 30_000;
const RETRANSMIT_AFTER_MS = 5000;

let secureContext;

/** It dials when it has no connection, and hangs up after each reply unless it `holds` its connection. */
class Terminal {
  #socket;
  #onReply;

  constructor({ port, tls, holds }) {
    secureContext ??= tls && createSecureContext(tlsOptionsOf(tls));
    Object.assign(this, { port, holds });
  }

  get isConnected() {
    return this.#socket?.writable === true;
  }

  /** The reply's code, or undefined if there is none in time. */
  async exchange(bytes, timeoutMs) {
    const socket = this.isConnected ? this.#socket : this.#dial();
    const deadline = setTimeout(() => socket.destroy(), timeoutMs);
    const reply = await new Promise((resolve) => ((this.#onReply = resolve), socket.write(bytes)));
    clearTimeout(deadline);
    if (!this.holds) socket.destroy();
    return /<(?:Rspn|RjctRsn)>(\w+)/.exec(reply?.toString('latin1'))?.[1];
  }

  #dial() {
    const socket = (secureContext ? connectTls : connect)({ port: this.port, host: '127.0.0.1', secureContext });
    socket.on('error', () => {}).on('close', () => socket === this.#socket && this.#onReply());
    readMessages(socket, false, (reply) => this.#onReply(reply));
    return (this.#socket = socket);
  }
}

const write = (template, id, counter) => onTheWire('http', transmissions(template, [id], counter)[0]);

const JOBS = {
  /** Until the parent says so. Each is given with the date on which it was sent. */
  async authorise({ firstId, ...habits }) {
    let isOver = false;
    process.once('message', () => (isOver = true));
    const results = [];
    // Where connections are held, they are all open before anything else begins.
    const idle = Array.from({ length: habits.holds ? 64 : 0 }, () => new Terminal(habits));
    await Promise.all(idle.map((each, index) => each.exchange(write(AUTHORISATION, firstId + 9e5 + index), 10_000)));
    for (let id = firstId; !isOver; id++) {
      const [sentOn, startedAt] = [Date.now(), performance.now()];
      const terminal = idle.shift() ?? new Terminal(habits);
      const replying = terminal.exchange(write(AUTHORISATION, id), AUTHORISATION_TIMEOUT_MS);
      void replying.then(() => idle.push(terminal));
      results.push(replying.then((code) => ({ sentOn, ms: performance.now() - startedAt, failed: code !== 'APPR' })));
      await sleep(AUTHORISE_EVERY_MS);
    }
    return Promise.all(results);
  },

  /** All at once, or evenly `overMs`. Each is retransmitted until it is answered or rejected. Gives the last codes. */
  advise({ firstId, count, tinyElements = 0, overMs = 0, lastCounter = 6, ...habits }) {
    const [start, end] = [ADVICE.slice(0, ADVICE.indexOf('<SaleId>')), ADVICE.slice(ADVICE.indexOf('<SaleId>'))];
    const padding = Buffer.from('<a/>'.repeat(tinyElements));
    const message = (id, counter) => {
      const [before, after] = [start, end].map((part) => Buffer.from(transmissions(part, [id], counter)[0].body));
      return onTheWire('http', { id, body: Buffer.concat([before, padding, after]) });
    };
    const originals = Array.from({ length: count }, (_, index) => message(firstId + index, 0));
    process.send('starting');
    return Promise.all(
      originals.map(async (original, index) => {
        if (overMs > 0) await sleep((index * overMs) / count);
        for (let counter = 0; ; counter++) {
          const bytes = counter ? message(firstId + index, counter) : original;
          const code = await new Terminal(habits).exchange(bytes, ADVICE_TIMEOUT_MS);
          if ((code && code !== 'SUSP') || counter === lastCounter) return code;
          // Terminals that began together drift apart.
          await sleep(RETRANSMIT_AFTER_MS * (overMs > 0 ? 1 : 0.5 + ((index * 7919) % 1000) / 1000));
        }
      }),
    );
  },

  /** Each connects with an advice, and stays. At the parent's word each sends another within `overMs`. */
  async hold({ firstId, count, overMs, ...habits }) {
    const fleet = Array.from({ length: count }, () => new Terminal({ ...habits, holds: true }));
    const advise = (terminal, id) => terminal.exchange(write(ADVICE, firstId + id, 0), ADVICE_TIMEOUT_MS);
    const codes = await pLimit(16).map(fleet, advise);
    process.send('connected');
    await once(process, 'message');
    const held = fleet.filter(({ isConnected }) => isConnected).length;
    fleet.forEach((terminal, index) =>
      setTimeout(() => void advise(terminal, count + index), (index * overMs) / count),
    );
    await sleep(overMs + 5000);
    return { approved: codes.filter((code) => code === 'APPR').length, held };
  },
};

process.once('disconnect', () => process.exit());
process.once('message', async (job) => process.send({ result: await JOBS[job.name](job) }, () => process.exit()));
