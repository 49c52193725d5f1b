import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** The Chromium on the path, kept from the calls that it would make by itself. */
export function launch() {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  // Its sandbox cannot start as root.
  return chromium.launch({ executablePath, args, chromiumSandbox: process.getuid() !== 0 });
}

export const DESKTOP = { width: 1280, height: 860 };
export const PHONE = { width: 360, height: 740 };
