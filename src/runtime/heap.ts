import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { systemClock } from './clock.ts';
import { RepeatingTask } from './repeating-task.ts';

const LARGE_HEAP_BYTES = 80 * 1024 * 1024;
const LOOK_EVERY_MS = 250;

/** Suits V8's garbage collector to a proxy, for the whole process, until the task is stopped. */
export function tuneHeap(): RepeatingTask {
  // After one burst it would take messages for long-lived, and from then on collect them at several times the cost.
  setFlagsFromString('--no-allocation-site-pretenuring');
  return new RepeatingTask(systemClock, () => {
    // It would let the heap grow to four times what is in use. A small one may double, since collecting often is dear.
    const isLarge = getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES;
    setFlagsFromString(`--heap-growing-percent=${isLarge ? 2 : 100}`);
    return LOOK_EVERY_MS;
  }).runIn(0);
}
