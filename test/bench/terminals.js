// Terminals that dial for each message, in a process of their own. The parent sends a job, and gets its result.
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTheWire, readMessages, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION } from './messages.js';

const AUTHORISE_EVERY_MS = 20;
const AUTHORISATION_TIMEOUT_MS = 10_000;
const ADVICE_TIMEOUT_MS = 30_000;
const RETRANSMIT_AFTER_MS = 5000;

/** The reply's code, or undefined if there is none in time. */
function exchange(port, bytes, timeoutMs) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    const deadline = setTimeout(() => socket.destroy(), timeoutMs);
    socket.on('close', () => (clearTimeout(deadline), resolve(undefined))).write(bytes);
    readMessages(socket, false, (reply) => {
      resolve(/<(?:Rspn|RjctRsn)>(\w+)/.exec(reply.toString('latin1'))?.[1]);
      socket.destroy();
    });
  });
}

const write = (template, id, counter) => onTheWire('http', transmissions(template, [id], counter)[0]);

const JOBS = {
  /** Until the parent says so. Each is given with the date on which it was sent. */
  async authorise({ port, firstId }) {
    let isOver = false;
    process.once('message', () => (isOver = true));
    const results = [];
    for (let id = firstId; !isOver; id++) {
      const [sentOn, startedAt] = [Date.now(), performance.now()];
      const replying = exchange(port, write(AUTHORISATION, id), AUTHORISATION_TIMEOUT_MS);
      results.push(replying.then((code) => ({ sentOn, ms: performance.now() - startedAt, failed: code !== 'APPR' })));
      await sleep(AUTHORISE_EVERY_MS);
    }
    return Promise.all(results);
  },

  /** All at once, or evenly `overMs`. Each is retransmitted until it is answered or rejected. Gives the last codes. */
  advise({ port, firstId, count, tinyElements = 0, overMs = 0, lastCounter = 6 }) {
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
          const code = await exchange(port, counter ? message(firstId + index, counter) : original, ADVICE_TIMEOUT_MS);
          if ((code && code !== 'SUSP') || counter === lastCounter) return code;
          // Terminals that began together drift apart.
          await sleep(RETRANSMIT_AFTER_MS * (overMs > 0 ? 1 : 0.5 + ((index * 7919) % 1000) / 1000));
        }
      }),
    );
  },
};

process.once('disconnect', () => process.exit());
process.once('message', async (job) => process.send({ result: await JOBS[job.name](job) }, () => process.exit()));
