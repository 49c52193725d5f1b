// Starting a thread and loading the store's code into it costs several times what most tests do, and a proxy has two.
// With this module imported first, a thread whose store has closed runs the same program again for the next store.
// test/run.js leaves it out for the tests of the store and the proxy, which are about how threads start and end.
import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { syncBuiltinESMExports } from 'node:module';
import threads from 'node:worker_threads';

const { MessageChannel, Worker, isMainThread, parentPort, workerData } = threads;
const idle = [];

function startThread(options) {
  const thread = new Worker(new URL(import.meta.url), { ...options, workerData: import.meta.url });
  thread.unref();
  return thread;
}

/** Stands for a `Worker`. The program's life ends when it closes its port. */
function lend(program, { workerData: data, ...options }) {
  const thread = idle.pop() ?? startThread(options);
  const { port1: near, port2: far } = new MessageChannel();
  const worker = Object.assign(new EventEmitter(), {
    postMessage: (...args) => near.postMessage(...args),
    unref: () => near.unref(),
  });
  let hasFailed = false;
  thread.removeAllListeners('error').on('error', (error) => ((hasFailed = true), worker.emit('error', error)));
  near.on('message', (message) => worker.emit('message', message));
  near.on('close', () => {
    if (!hasFailed) idle.push(thread);
    worker.emit('exit', Number(hasFailed));
  });
  thread.postMessage({ program: String(program), data, port: far }, [far]);
  return worker;
}

if (isMainThread) {
  threads.Worker = new Proxy(Worker, {
    construct: (_, [program, options]) =>
      String(program).includes('/store/sqlite/') ? lend(program, options) : new Worker(program, options),
  });
  syncBuiltinESMExports();
} else if (workerData === import.meta.url) {
  parentPort.on('message', ({ program, data, port }) => {
    Object.assign(threads, { workerData: data, parentPort: port });
    syncBuiltinESMExports();
    // Under a new URL the program runs again, and what it imports stays loaded.
    void import(`${program}?${randomUUID()}`);
  });
}
