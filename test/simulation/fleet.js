import { Deliverer } from '#src/pipeline/deliverer';
import { Housekeeper } from '#src/pipeline/housekeeper';
import { Pipeline } from '#src/pipeline/pipeline';
import { Recorder } from '#src/pipeline/recorder';
import { resolve } from '#src/ledger/resolution';
import { PendingWrites } from '#src/pipeline/pending-writes';
import { Limit } from '#src/transport/scheduler';
import { agrees } from '#src/transport/hosts';
import { Store } from '#src/store/store';
import { StoreKeyring } from '#src/store/keyring';
import { DAY, HOUR, SECOND } from '../rig/clock.js';
import { Disk } from './disk.js';
import { never } from './world.js';

export const HOLD_MS = 20 * SECOND;
const POLL = { after: [5 * SECOND, 15 * SECOND], recheck: 5 * SECOND, giveUp: HOUR / 30 };
const ignore = () => {};

/** A process that can be killed at any step: from then on its timers, its store and its sockets are dead. */
class Process {
  alive = true;
  waiting = new Set();

  constructor(world, crashChance, onCrash) {
    this.readsRemotely = world.chance(0.5);
    this.clock = { ...world.clock, after: (ms, run) => world.clock.after(ms, () => this.alive && run()) };
    this.mayCrash = () => {
      if (this.alive && world.fault('crashes', crashChance)) this.kill();
      return !this.alive;
    };
    this.kill = () => {
      if (!this.alive) return;
      this.alive = false;
      for (const cut of this.waiting) cut();
      onCrash();
    };
  }
}

/** One to three replicas of the real protocol, pipeline and batching store, on a simulated disk and network. */
export class Fleet {
  /** The notes of advices that were turned away, which outlive each replica's processes. */
  #notes = [[], [], []];
  #stoppedUntil = 0;

  /** `host(request)` decides each request's fate. `protocolFor(clock, monitor)` makes a replica's protocol. */
  constructor(world, host, protocolFor, { observes = false, delivery = { mode: 'off' } } = {}) {
    Object.assign(this, { world, host, protocolFor, observes, delivery, disk: new Disk(world) });
    const log = { debug: ignore, info: ignore, warn: ignore, error: ignore, isLevelEnabled: () => false };
    this.monitor = {
      log,
      decided: (_, decision) => world.count(decision),
      hostEnded: ignore,
      delivered: (outcome) => world.count(`deliveries that ended ${outcome}`),
      committed: ignore,
      count: ignore,
    };
    this.crashChance = world.pick([0, 0.0005, 0.003]);
    this.size = world.pick([1, 1, 2, 3]);
    this.replicas = Array.from({ length: this.size }, (_, index) => this.#start(index));
    const desk = new Process(world, 0);
    this.operatorStore = new Store(this.disk.backendFor(desk), desk.clock, this.monitor);
  }

  pick() {
    return this.world.pick(this.replicas);
  }

  /** Sends to any replica. Gives its reply, or undefined if it is down or dies first. */
  send(request, { process, handle, upstream, protocol } = this.pick()) {
    if (process.mayCrash()) return Promise.resolve(undefined);
    return new Promise((done, fail) => {
      const cut = () => done(undefined);
      process.waiting.add(cut);
      const inFlight = { onHangUp: request.onHangUp ?? ignore, markAsAdvice: ignore };
      const message = { inFlight, upstream, ...request, content: request.body };
      handle({ ...message, parsed: protocol.parse(message, 'request') }).then((reply) => {
        if (!process.mayCrash()) done(reply);
        process.waiting.delete(cut);
      }, fail);
    });
  }

  stopFor(ms) {
    this.#stoppedUntil = this.world.now + ms;
    for (const { process } of this.replicas) process.kill();
  }

  /** Stops every replica, and puts a backup in the store's place. */
  restore(backup) {
    for (const { process } of this.replicas) process.kill();
    this.disk.restore(backup);
  }

  /** An operator who checks the host's books, and then resolves whatever is listed, whatever else is going on. */
  async operate(resolutionFor) {
    const listed = [...this.disk.rows.values()].filter(({ entry }) => entry.listed & 1);
    if (listed.length === 0) return;
    const {
      entry: { id, key },
      summary,
    } = this.world.pick(listed);
    const work = this.operatorStore.update([key], (match) => {
      const resolution = resolutionFor(summary.txRef, summary);
      if (resolution && match.find(id)?.listed & 1)
        resolve(match, match.find(id), { retentionMs: 2 * DAY, ...resolution }, { by: 'operator', reason: 'books' });
    });
    await work.then(() => this.world.count('resolutions'), ignore);
  }

  /** The committed rows of each reference. */
  rowsByReference() {
    const found = new Map();
    for (const row of this.disk.rows.values())
      found.set(row.summary.txRef, [...(found.get(row.summary.txRef) ?? []), row]);
    return found;
  }

  #start(index) {
    const { world, monitor } = this;
    const restart = () => {
      if (world.now < this.#stoppedUntil) return void world.clock.after(this.#stoppedUntil - world.now, restart);
      if (world.fault('starts with a wrong date', 0.1)) world.clock.jump(world.between(-30, 30) * DAY);
      if (this.size === 1) this.disk.resumeClock();
      this.replicas[index] = this.#start(index);
    };
    const process = new Process(world, this.crashChance, () => world.clock.after(world.between(10, 3000), restart));
    const { clock } = process;
    const upstream = {
      call: (request, priority) => this.#call(process, priority, () => this.#send(process, protocol, request)),
    };
    const noted = this.#notes[index];
    const notes = {
      read: async () => [...noted],
      append: async (note) => process.alive && noted.push(note),
      clear: async () => process.alive && noted.splice(0),
    };
    const limits = {
      holdMs: HOLD_MS,
      retentionMs: 2 * DAY,
      advicesInFlight: new Limit(world.pick([4, 40])),
      duplicateCheckMs: 15,
      poll: POLL,
    };
    const context = {
      clock,
      random: world.random,
      monitor,
      upstream,
      ...limits,
      pending: new PendingWrites(notes, clock, monitor),
    };
    Object.assign(context, { observes: this.observes, delivery: this.delivery, hasReplicas: this.size > 1 });
    const protocol = this.protocolFor(clock, monitor);
    const pipeline = new Pipeline(protocol, context);
    const store = new Store(this.disk.backendFor(process), clock, monitor);
    const recorder = new Recorder(store, new StoreKeyring([Buffer.alloc(32, 7)]), context);
    pipeline.useRecorder(recorder);
    const route = {
      name: () => ({ hosts: ['the host'] }),
      upstream: () => ({ call: (request, priority) => upstream.call({ ...request, isDelivery: true }, priority) }),
    };
    if (this.delivery.mode !== 'off') {
      store.kept = store.backend.kept;
      // The real reader has a thread of its own, which no seed can repeat.
      protocol.batches = { read: ({ items }) => [items], repeatsAdvices: () => false };
      void new Deliverer({ protocol, recorder, context, routes: pipeline.routes }, DAY).refresh();
    }
    return {
      process,
      upstream,
      protocol,
      handle: pipeline.createHandler({}, route),
      readBatch(summaries) {
        const items = summaries.map((summary) => ({ kind: 'entry', dataSet: 0, number: null, summary }));
        return pipeline.readBatch({ items }, Promise.resolve({ kind: 'replied', reply: { items: [] } }));
      },
      housekeeper: new Housekeeper(recorder, clock, monitor, DAY),
    };
  }

  /** An advice's call gets its connection first. */
  #call(process, priority, send) {
    const { world } = this;
    let isFree, sent, deliver, settle;
    const result = new Promise((done) => (deliver = done));
    const readiness = new Promise((done) => (settle = done));
    const call = {
      priority,
      result,
      get hasFreeConnection() {
        return (isFree = world.chance(0.5));
      },
      isQueued: true,
      isReady: false,
      get contacted() {
        return sent?.contacted ?? false;
      },
      admitted() {
        const connect = () => (Object.assign(call, { isReady: true, isQueued: false }), settle({ kind: 'ready' }));
        if (isFree) return connect();
        const isSlow = world.fault('slow dials', 0.05);
        const refuse = world.fault('refused dials', 0.025) && (() => settle({ kind: 'unsent', cause: 'refused' }));
        call.isQueued = isSlow && world.chance(0.5);
        process.clock.after(isSlow ? world.between(50, 2 * HOLD_MS) : 2, refuse || connect);
      },
      whenReady: () => readiness,
      send: () => (sent = send()).result.then(deliver),
      end: () => sent?.end(),
    };
    return call;
  }

  #send(process, protocol, request) {
    if (process.mayCrash()) return { result: never(), contacted: false, end: ignore };
    const { contacted, ending } = this.host(request);
    let deliver;
    const result = new Promise((done) => (deliver = (ended) => process.mayCrash() || done(ended)));
    // Every connection here has carried other exchanges, so each reply must agree with its request.
    ending.then((ended) => {
      if (ended.reply) ended.reply.parsed = protocol.parse(ended.reply, 'reply');
      const answered = ended.reply?.parsed.exchange;
      deliver(answered && !agrees(request.parsed.exchange, answered) ? { kind: 'lost', cause: 'stray' } : ended);
    });
    process.mayCrash();
    return { result, contacted, end: () => deliver({ kind: contacted ? 'lost' : 'unsent', cause: 'given up' }) };
  }
}

/** Terminals that dial the host themselves, to compare with. */
export class NoProxy {
  constructor(world, host) {
    this.send = async (request) => (await Promise.race([host(request).ending, world.pause(HOLD_MS)]))?.reply;
  }
}

export const replied = ({ status, body }) => ({
  kind: 'replied',
  reply: { status, headers: [], body: Buffer.from(body), content: Buffer.from(body) },
});

/**
 * The network and the host's moods, for one request. `process` runs if and when the request arrives.
 * `fate` says what happens; `refusal` is what the host sends when it declines to process a message, and `strays` are
 * replies that it may send in place of the right one, by the fault's name. `failure` makes a final answer that books nothing.
 */
export function journey(world, process, refusal, strays = {}, failure) {
  const lost = { kind: 'lost', cause: 'reset' };
  const endings = {
    'refused connections': () => ({ kind: 'unsent', cause: 'refused' }),
    'hung connections': never,
    refusals: () => replied(refusal),
    'lost requests': () => lost,
    'swallowed requests': never,
    'errors before processing': () => replied({ status: 503, body: 'busy' }),
    'errors after processing': () => (process(), replied({ status: 500, body: '<html/>' })),
    'lost responses': () => (process(), lost),
    'swallowed responses': () => (process(), never()),
    'late responses': () =>
      ((sent) => world.pause(world.between(HOLD_MS / 2, HOLD_MS * 4)).then(() => replied(sent)))(process()),
  };
  for (const [name, stray] of Object.entries(strays)) if (stray) endings[name] = () => (process(), replied(stray));
  if (failure) endings['technical faults'] = () => replied(failure());
  const fate = Object.keys(endings).find((name) => world.fault(name, 0.025));
  const ending = world
    .pause(world.between(1, world.chance(0.1) ? 2000 : 30))
    .then(endings[fate] ?? (() => replied(process())));
  return { fate, ending, contacted: fate !== 'refused connections' && fate !== 'hung connections' };
}
