import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from './proxy.js';

/** An environment in which each read of a database takes 200 ms while `slow` exists, and hangs while `hung` does. */
export function badReads() {
  const [code, slow, hung] = ['reads.c', 'slow', 'hung'].map((name) => join(folder(), name));
  writeFileSync(
    code,
    `#define _GNU_SOURCE
    #include <stdio.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    ssize_t pread64(int fd, void *bytes, size_t count, off64_t offset) {
      char link[32], path[4096] = "";
      snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
      // Node reads the program's own files with this call too.
      if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "store.db")) {
        if (access("${slow}", F_OK) == 0) usleep(200000);
        while (access("${hung}", F_OK) == 0) usleep(20000);
      }
      return syscall(SYS_pread64, fd, bytes, count, offset);
    }`,
  );
  execFileSync('cc', ['-shared', '-fPIC', '-o', `${code}.so`, code]);
  return { env: { LD_PRELOAD: `${code}.so` }, slow, hung };
}
