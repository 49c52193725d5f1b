/** A clock that stands still until a test moves it. */
export class ManualClock {
  #wallMs;
  #monotonicMs = 0;
  #timers = new Set();

  constructor(wallMs = Date.UTC(2027, 0, 15, 12)) {
    this.#wallMs = wallMs;
  }

  wallMs = () => this.#wallMs;
  monotonicMs = () => this.#monotonicMs;

  after(delayMs, run) {
    const timer = { at: this.#monotonicMs + delayMs, run };
    this.#timers.add(timer);
    return { cancel: () => this.#timers.delete(timer) };
  }

  /** When the next timer is due, or undefined. */
  get nextMs() {
    return this.#next()?.at;
  }

  advance(ms) {
    const end = this.#monotonicMs + ms;
    for (let timer = this.#next(); timer && timer.at <= end; timer = this.#next()) {
      this.#moveTo(timer.at);
      this.#timers.delete(timer);
      timer.run();
    }
    this.#moveTo(end);
  }

  /** Sets the date, as an operator or NTP might, with no time passing. */
  jump(ms) {
    this.#wallMs += ms;
  }

  #next() {
    let first;
    for (const timer of this.#timers) if (!first || timer.at < first.at) first = timer;
    return first;
  }

  #moveTo(monotonicMs) {
    this.#wallMs += monotonicMs - this.#monotonicMs;
    this.#monotonicMs = monotonicMs;
  }
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
