import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const YOUNG_GENERATION_BYTES = 16 * 1024 * 1024;

/**
 * V8 sizes its heap for the whole machine. This sizes it for a sidecar, however Node was started.
 * The young generation stays at its least while `start` loads the program, and may grow with the traffic afterwards.
 */
export async function withSmallHeap<T>(start: () => Promise<T>): Promise<T> {
  setFlagsFromString('--heap-growing-percent=50');
  // A sidecar often has one core, where helper threads only take turns with the work.
  setFlagsFromString('--no-parallel-scavenge');
  // The young generation's limit is fixed before any code runs, but its growth can be stopped.
  let grows = false;
  const setGrowth = (): void => setFlagsFromString(`--semi-space-growth-factor=${grows ? 2 : 1}`);
  setGrowth();
  // Optimising the module loader, which never runs again, would cost 5 MB.
  setFlagsFromString('--no-turbofan');
  const started = await start().finally(() => setFlagsFromString('--turbofan'));
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
    if (grows === (young?.space_size ?? 0) < YOUNG_GENERATION_BYTES * 0.75) return;
    grows = !grows;
    setGrowth();
  }).observe({ entryTypes: ['gc'] });
  return started;
}
