import type { Application, SimulatedServer } from './server.ts';

export interface Stage {
  /** The proxy's. */
  url: string;
  restart(): Promise<void>;
  say(line: string): void;
}

/** What `demo` shows. Each step checks what it says, and throws if the proxy did otherwise. */
export interface Story {
  host: SimulatedServer<Application>;
  /** For the proxy, by setting name. */
  settings?: Record<string, string>;
  tell(stage: Stage): Promise<void>;
  /** What to try by hand afterwards. */
  invitation(url: string): string;
}

export function row(step: string, got: string, count: string): string {
  return `  ${step.padEnd(58)}${got.padEnd(20)}${count}`;
}

export function expect(step: string, got: string, expected: string): void {
  if (got !== expected) throw new Error(`the demo went wrong at "${step}": expected ${expected}, got ${got}`);
}
