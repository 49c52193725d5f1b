import { randomUUID } from 'node:crypto';
import { appendFile, mkdir, readFile, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';

const NAME = /^turned-away-[\w-]+\.jsonl$/;

/** Lines of JSON in the data folder. Each process writes a file of its own, since replicas may share the folder. */
export class NoteFile<Note> {
  private readonly own: string;
  private readonly files = new Set<string>();
  private readonly inOrder = pLimit(1);
  private batch: { lines: string[]; written: Promise<void> } | undefined;

  constructor(private readonly folder: string) {
    this.own = join(folder, `turned-away-${randomUUID()}.jsonl`);
  }

  /** The notes that earlier processes left. */
  read(): Promise<Note[]> {
    return this.inOrder(async () => {
      const names = await readdir(this.folder).catch(() => []);
      const files = names.filter((name) => NAME.test(name)).map((name) => join(this.folder, name));
      const texts = await Promise.all(files.map((file) => readFile(file, 'utf8')));
      for (const file of files) this.files.add(file);
      return texts.flatMap((text) => text.split('\n').flatMap(parsed<Note>));
    });
  }

  /** Notes that are added during one sync share the next. */
  append(note: Note): Promise<void> {
    const lines: string[] = [];
    this.batch ??= { lines, written: this.inOrder(() => this.write(lines)) };
    // The line feed comes first, so that a line that was cut short cannot spoil the next.
    this.batch.lines.push(`\n${JSON.stringify(note)}`);
    return this.batch.written;
  }

  /** Deletes the notes that were read or added so far. */
  clear(): Promise<void> {
    this.batch = undefined;
    return this.inOrder(async () => {
      for (const file of this.files) await rm(file, { force: true });
      this.files.clear();
    });
  }

  private async write(lines: string[]): Promise<void> {
    if (this.batch?.lines === lines) this.batch = undefined;
    this.files.add(this.own);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await appendFile(this.own, lines.join(''), { mode: 0o600, flush: true });
  }
}

function parsed<Note>(line: string): Note[] {
  try {
    return [JSON.parse(line) as Note];
  } catch {
    return [];
  }
}
