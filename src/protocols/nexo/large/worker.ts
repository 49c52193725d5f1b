import { deserialize, serialize } from 'node:v8';
import { parentPort } from 'node:worker_threads';
import { TASKS } from './tasks.ts';

// A task that throws ends the thread, and the next one gets a new thread.
parentPort?.on('message', (call: Uint8Array) => {
  const [name, args] = deserialize(call) as [keyof typeof TASKS, unknown[]];
  parentPort?.postMessage(serialize(Reflect.apply(TASKS[name], undefined, args)));
});
