import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { RepeatingTask, systemClock } from './clock.ts';

const ROOMY_HEAP_BYTES = 160 * 1024 * 1024;
const LOOK_EVERY_MS = 250;

/** Suits V8's garbage collector to a proxy, for the whole process, until the task is stopped. */
export function tuneHeap(): RepeatingTask {
  // After one burst it would take messages for long-lived, and from then on collect them at several times the cost.
  setFlagsFromString('--no-allocation-site-pretenuring');
  return new RepeatingTask(systemClock, () => {
    // It would let any heap grow to four times what is in use. A small one may, since each collection delays messages.
    const percent = 100 * (ROOMY_HEAP_BYTES / getHeapStatistics().used_heap_size - 1);
    setFlagsFromString(`--heap-growing-percent=${Math.round(Math.min(Math.max(percent, 2), 300))}`);
    return LOOK_EVERY_MS;
  }).runIn(0);
}
