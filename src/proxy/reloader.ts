import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { type Sources, loadSettings } from '../config/load.ts';
import type { Settings } from '../config/schema.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { RELOADED, filesOf } from './live-settings.ts';

const LOOK_EVERY_MS = 1000;

/**
 * Reloads when the content of the settings file, a key or a certificate changes.
 * It compares contents, since Kubernetes swaps a link and leaves the file that a watcher would hold as it was.
 */
export class Reloader {
  private readonly timer: NodeJS.Timeout;
  /** The files of settings that were refused, since one of them may be put right next. */
  private refusedFiles: string[] = [];
  private looking = false;

  /** `seen` is the digest from before the proxy read its files, so that a change during a long start counts too. */
  constructor(
    private seen: string,
    private readonly sources: Sources,
    private settings: Settings,
    private readonly apply: (settings: Settings) => void,
    private readonly monitor: Monitor,
  ) {
    this.timer = setInterval(() => void this.look(), LOOK_EVERY_MS).unref();
  }

  stop(): void {
    clearInterval(this.timer);
  }

  reload(): void {
    const { log } = this.monitor;
    try {
      const next = loadSettings(this.sources).settings;
      this.refusedFiles = filesOf(next);
      const merged = { ...this.settings, ...Object.fromEntries(RELOADED.map((name) => [name, next[name]])) };
      // Certificates may move, but whether clients need one is fixed when the listener is made.
      if (!next.tls.clientCaFile === !merged.tls.clientCaFile && next.listen.href === merged.listen.href)
        merged.tls = next.tls;
      if (next.upstream?.href === merged.upstream?.href)
        merged.upstreamTls = { ...next.upstreamTls, serverName: merged.upstreamTls.serverName };
      this.apply(merged);
      this.settings = merged;
      this.refusedFiles = [];
      log.info({}, 'settings, keys and certificates reloaded');
      const later = (Object.keys(next) as (keyof Settings)[]).filter(
        (name) => JSON.stringify(next[name]) !== JSON.stringify(merged[name]),
      );
      if (later.length > 0) log.warn({ settings: later }, 'these changes take effect only after a restart');
    } catch (error) {
      this.monitor.count('reload_failures');
      log.error({ cause: causeOf(error) }, 'the reload was refused; the old settings stay');
      this.renewFiles();
    }
  }

  /** A typing error in the settings must not keep a renewed certificate out. */
  private renewFiles(): void {
    try {
      this.apply(this.settings);
    } catch {
      // Reported already: the fault is in one of these files.
    }
  }

  private async look(): Promise<void> {
    if (this.looking) return;
    this.looking = true;
    const now = await digestOf(this.sources, this.settings, this.refusedFiles);
    if (now !== this.seen) {
      this.seen = now;
      this.reload();
    }
    this.looking = false;
  }
}

export async function digestOf({ file }: Sources, settings: Settings, otherFiles: string[] = []): Promise<string> {
  const files = new Set([file ?? [], filesOf(settings), otherFiles].flat());
  const contents = await Promise.all([...files].sort().map((path) => readFile(path, 'latin1').catch(causeOf)));
  return hash('sha256', JSON.stringify(contents));
}
