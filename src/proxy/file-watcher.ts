import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { causeOf } from '../runtime/cause.ts';

const LOOK_EVERY_MS = 1000;

/** It compares contents, since Kubernetes swaps a link and leaves the file that `fs.watch` would hold as it was. */
export class FileWatcher {
  private seen = new Map<string, string>();
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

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
    const check = async (): Promise<void> => {
      const changed = await this.look();
      if (changed.length > 0 && !this.isStopped) await onChange(changed);
      if (!this.isStopped) this.timer?.refresh();
    };
    this.timer = setTimeout(() => void check(), LOOK_EVERY_MS).unref();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }
}
