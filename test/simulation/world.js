import { setImmediate as nextTurn } from 'node:timers/promises';
import { HOUR, ManualClock } from '../rig/clock.js';

/** Time and chance, both from one seed. Nothing in a simulation uses any other source of either. */
export class World {
  clock = new ManualClock();
  /** Scales the chance of every fault. Zero lets the system come to rest. */
  turbulence = 1;
  /** The names of faults that never happen in this world. */
  spared = [];
  violations = [];
  counts = {};
  #state;
  #startDateMs = this.clock.wallMs();

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b9) || 1;
    for (let round = 0; round < 8; round++) this.random();
  }

  /** Marsaglia's xorshift. */
  random = () => {
    let state = this.#state;
    state ^= state << 13;
    state ^= state >>> 17;
    this.#state = state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };

  get now() {
    return this.clock.monotonicMs();
  }

  /** What terminals go by, whatever the proxy's machine says. */
  trueDateMs = () => this.#startDateMs + this.now;

  chance = (probability) => this.random() < probability;
  between = (least, most) => least + Math.floor(this.random() * (most - least + 1));
  pick = (options) => options[this.between(0, options.length - 1)];
  pause = (ms) => new Promise((resolve) => this.clock.after(ms, resolve));
  count = (name, amount = 1) => (this.counts[name] = (this.counts[name] ?? 0) + amount);

  fault(name, probability) {
    return this.chance(probability * this.turbulence) && !this.spared.includes(name) && this.count(name) > 0;
  }

  check(holds, promise, detail) {
    if (!holds) this.violations.push(`${promise}: ${detail}, at ${this.now} ms`);
  }

  /** Moves from one timer to the next until `work` is done or a promise is broken, and gives its result. */
  async run(work) {
    let done = false;
    let result;
    work.then(
      (given) => ([done, result] = [true, given]),
      (error) => this.check(false, 'no crash of its own', error.stack),
    );
    while (!done && this.violations.length === 0) {
      // The store commits at the end of a turn of the event loop.
      await nextTurn();
      this.clock.advance(Math.max(0, (this.clock.nextMs ?? this.now) - this.now));
      this.check(this.now < HOUR, 'every exchange ends', 'the run does not');
    }
    return result;
  }
}

/** The result of something whose process has been killed. */
export const never = () => new Promise(() => {});
