import { readFileSync, truncateSync } from 'node:fs';
import { file, run } from './rig.js';

const NOTED_MS = 5;

const source = (addedMs, log) => `
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static double now_ms(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1e3 + t.tv_nsec / 1e6; }
static int timed(int call, int fd) {
  double started = now_ms();
  if (${addedMs}) usleep(${addedMs * 1000});
  int result = syscall(call, fd);
  double took = now_ms() - started;
  FILE *log = took > ${NOTED_MS} ? fopen(${JSON.stringify(log)}, "a") : NULL;
  if (log) { fprintf(log, "%f\\n", took); fclose(log); }
  return result;
}
int fsync(int fd) { return timed(SYS_fsync, fd); }
int fdatasync(int fd) { return timed(SYS_fdatasync, fd); }
`;

/** An environment in which each sync takes `addedMs` longer and is timed, to tell the disk's stalls from the proxy's. */
export async function watchSyncs(addedMs = 0) {
  const log = file('syncs.txt', '');
  const code = file('syncs.c', source(addedMs, log));
  await run('cc', ['-shared', '-fPIC', '-o', `${code}.so`, code]);
  return {
    env: { LD_PRELOAD: `${code}.so` },
    forget: () => truncateSync(log),
    slowest() {
      const slowestMs = Math.max(...readFileSync(log, 'utf8').split('\n').map(Number));
      return slowestMs > 0 ? `${slowestMs.toFixed(1)} ms` : `under ${NOTED_MS} ms`;
    },
  };
}
