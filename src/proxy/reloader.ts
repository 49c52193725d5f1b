import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { checkForServing } from '../config/consistency.ts';
import { type Sources, loadSettings } from '../config/load.ts';
import { type RouteSettings, routesOf } from '../config/routes.ts';
import { LEAVES, type Settings } from '../config/schema.ts';
import { valueAt } from '../config/setting.ts';
import { causeOf } from '../runtime/cause.ts';
import { RepeatingTask, systemClock } from '../runtime/clock.ts';
import { DataFolder } from '../store/sqlite/folder.ts';
import { usesFrames } from '../transport/dialer.ts';
import { type Configuration, filesOf } from './live-settings.ts';
import type { RunningProxy } from './proxy.ts';

const RELOADED = 'settings, keys and certificates reloaded';

type Reloadable = Pick<RunningProxy, 'monitor' | 'reload' | 'reloadStoreKeys'>;

/** Reloads when the settings file, a key or a certificate changes (R3). */
export class Reloader {
  private running: Configuration;
  /** The files of settings that were refused, since one of them may be put right next. */
  private refusedFiles: string[] = [];
  private readonly files: FileWatcher;
  /** Apart from the rest, so that trouble with the store never keeps out a certificate or a change of mode. */
  private readonly storeKeys: FileWatcher;

  constructor(
    private readonly sources: Sources,
    settings: Settings,
  ) {
    this.running = { settings, routes: routesOf(settings) };
    this.files = new FileWatcher(() => [sources.file ?? [], filesOf(this.running), this.refusedFiles].flat());
    this.storeKeys = new FileWatcher(() => [settings.store.keyFile ?? new DataFolder(settings.dataDir).keyFile]);
  }

  /** Call it before the proxy reads its files, so that a change during a long start counts too. */
  async noteFiles(): Promise<void> {
    await this.files.look();
  }

  watch(proxy: Reloadable): void {
    this.files.start((files) => this.reloadSettings(proxy, files));
    this.storeKeys.start(() => this.reloadStoreKeys(proxy));
  }

  reload(proxy: Reloadable): Promise<void> {
    this.reloadSettings(proxy, []);
    return this.reloadStoreKeys(proxy);
  }

  stop(): void {
    this.files.stop();
    this.storeKeys.stop();
  }

  private reloadSettings(proxy: Reloadable, files: string[]): void {
    const { log } = proxy.monitor;
    try {
      const { settings } = loadSettings(this.sources);
      const wanted = { settings, routes: checkForServing(settings) };
      this.refusedFiles = filesOf(wanted);
      const { configuration, applied, waiting } = planReload(this.running, wanted);
      proxy.reload(configuration);
      this.running = configuration;
      this.refusedFiles = [];
      log.info({ applied, waiting, files }, RELOADED);
      if (waiting.length > 0) log.warn({ settings: waiting }, 'these changes take effect only after a restart');
    } catch (error) {
      refused(proxy, error);
      this.renewFiles(proxy);
    }
  }

  /** A typing error in the settings must not keep a renewed certificate out. */
  private renewFiles(proxy: Reloadable): void {
    try {
      proxy.reload(this.running);
    } catch {
      // Reported already: the fault is in one of these files.
    }
  }

  private async reloadStoreKeys(proxy: Reloadable): Promise<void> {
    try {
      if (await proxy.reloadStoreKeys()) proxy.monitor.log.info({ applied: ['store keys'], waiting: [] }, RELOADED);
    } catch (error) {
      refused(proxy, error);
    }
  }
}

function refused({ monitor }: Reloadable, error: unknown): void {
  monitor.count('reload_failures');
  monitor.log.error({ cause: causeOf(error) }, 'the reload was refused; the old settings stay');
}

const LOOK_EVERY_MS = 1000;

/** It compares contents, since Kubernetes swaps a link and leaves the file that `fs.watch` would hold as it was. */
class FileWatcher {
  private seen = new Map<string, string>();
  private task: RepeatingTask | undefined;

  constructor(private readonly paths: () => string[]) {}

  /** Gives the files that differ from the last look. One that was not looked at then counts too. */
  async look(): Promise<string[]> {
    const digestOf = async (path: string): Promise<[string, string]> => [
      path,
      await readFile(path).then((bytes) => hash('sha256', bytes), causeOf),
    ];
    const before = this.seen;
    this.seen = new Map(await Promise.all(this.paths().map(digestOf)));
    return [...this.seen].filter(([path, digest]) => before.get(path) !== digest).map(([path]) => path);
  }

  start(onChange: (paths: string[]) => void | Promise<void>): void {
    this.task = new RepeatingTask(systemClock, async () => {
      const changed = await this.look();
      if (changed.length > 0 && !this.task?.isStopped) await onChange(changed);
      return LOOK_EVERY_MS;
    }).runIn(LOOK_EVERY_MS);
  }

  stop(): void {
    void this.task?.stop();
  }
}

/** The settings that a running proxy takes up again, apart from those of its routes. */
const LIVE_SETTINGS = [
  'mode',
  'retransmissionLimit',
  'whenPending',
  'repeatedOriginal',
  'batchRepeatsAdvices',
  'pois',
  'macKeys',
  'signerTimeout',
  'delivery',
  'deliverAfter',
] as const;
const ROUTE_PARTS = ['listen', 'upstream', 'upstreamConnections', 'tls', 'upstreamTls'] as const;
const GENERAL = LEAVES.filter(({ keys: [name] }) => name !== 'routes' && !ROUTE_PARTS.some((part) => part === name));

export interface ReloadPlan {
  configuration: Configuration;
  /** The names of the settings that change now, and of those that wait for a restart. */
  applied: string[];
  waiting: string[];
}

/** Takes from `wanted` all that can change under a running proxy (R3). */
export function planReload(running: Configuration, wanted: Configuration): ReloadPlan {
  const settings: Settings = {
    ...running.settings,
    ...Object.fromEntries(LIVE_SETTINGS.map((name) => [name, wanted.settings[name]])),
    // For status calls.
    upstreamTls: wanted.settings.upstreamTls,
  };
  const applied = differences(running.settings, settings);
  const waiting = differences(settings, wanted.settings);

  // A route is known by its listener, so that a list in a new order sends no terminal to another's host.
  const unmatched = new Set(wanted.routes);
  const routes = running.routes.map((route) => {
    const next = [...unmatched].find(({ listen }) => listen.href === route.listen.href);
    if (!next) return route;
    unmatched.delete(next);
    const taken = reloadedRoute(route, next);
    applied.push(...routeDifferences(route, taken));
    waiting.push(...routeDifferences(taken, next));
    return taken;
  });
  const [only] = running.routes;
  for (const added of unmatched)
    waiting.push(
      ...(only && !only.prefix && !added.prefix ? routeDifferences(only, added) : [added.prefix + 'listen']),
    );
  if (wanted.routes.length < running.routes.length) waiting.push('routes');
  return { configuration: { settings, routes }, applied, waiting };
}

/** Whether clients need a certificate, and whether hosts take frames, are fixed when the route is made. */
function reloadedRoute(running: RouteSettings, wanted: RouteSettings): RouteSettings {
  const { tls } = !running.tls.clientCaFile === !wanted.tls.clientCaFile ? wanted : running;
  const hosts = running.upstream.some(usesFrames) === wanted.upstream.some(usesFrames) ? wanted : running;
  return { ...wanted, tls, upstream: hosts.upstream, upstreamTls: hosts.upstreamTls };
}

const differ = (one: unknown, other: unknown): boolean => JSON.stringify(one) !== JSON.stringify(other);

function differences(one: Settings, other: Settings): string[] {
  return GENERAL.filter((leaf) => differ(valueAt(one, leaf), valueAt(other, leaf))).map(({ name }) => name);
}

function routeDifferences(one: RouteSettings, other: RouteSettings): string[] {
  return ROUTE_PARTS.filter((part) => differ(one[part], other[part])).map((part) => other.prefix + part);
}
