import { ownUpstream, Route, drainRoutes } from '#src/transport/route';
import { noAnswer } from '#src/transport/wire';
import { relay } from '#src/transport/call';
import { Message, exchangeOf, findMessage } from '#src/protocols/nexo/message';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { ManualClock } from './clock.js';
import { until } from './proxy.js';

export function parse({ content }) {
  const message = findMessage(content);
  return { exchange: message instanceof Message ? exchangeOf(message) : undefined };
}

/**
 * A route alone, with rules that forward everything and keep no store. `advices` has each advice's call and how it
 * ended. `sync` stands for the claim and `record` for storing the response, and a test may replace either.
 */
export async function route(t, hosts, { listen = 'http', protocol, limits, ...options } = {}) {
  const clock = new ManualClock();
  const terminal = new Terminal();
  const self = { clock, terminal, advices: [], counts: {}, lines: [], async sync() {}, async record() {} };
  const log = (fields, msg) => self.lines.push({ msg, ...fields });
  const monitor = {
    log: { info: log, warn: log, error: log },
    decided() {},
    count: (name) => (self.counts[name] = (self.counts[name] ?? 0) + 1),
  };

  async function forwardAdvice(request) {
    const call = request.upstream.call(request, 'advice');
    call.admitted();
    const advice = { call, isReady: false };
    self.advices.push(advice);
    advice.isReady = (await call.whenReady()).kind === 'ready';
    if (advice.isReady && (await self.sync(advice)) !== 'fails') call.send();
    else call.end(false);
    const { kind, reply } = await call.result;
    call.end(kind === 'replied');
    await self.record(advice);
    advice.outcome = kind;
    return reply ?? noAnswer(502, kind);
  }

  const rules = {
    role: 'gateway',
    ignores: () => false,
    parse,
    handle(request) {
      if (request.content.includes('Advc>')) return forwardAdvice(request);
      if (!request.content.includes('AuthstnReq>')) return undefined;
      return relay({ clock, holdMs: 180_000 }, request).then(({ reply }) => reply);
    },
    ...protocol,
  };
  const urlsOf = (list) => [list].flat().map(({ url }) => new URL(url));
  const running = new Route({
    listen: new URL(`${listen}://127.0.0.1:0`),
    hosts: urlsOf(hosts),
    protocol: rules,
    handle: rules.handle,
    limits: { connections: 10_000, idleMs: 60_000, slowSenderMs: 60_000, ...limits },
    holdMs: 180_000,
    clock,
    monitor,
    ...options,
  });
  t.teardown(() => {
    running.close();
    for (const { call } of self.advices) call.end(false);
  });
  const url = await running.listen();
  const code = (message, more) =>
    post(url, message, more).then(
      (answer) => answer.code,
      (error) => error.name,
    );
  return Object.assign(self, {
    url,
    running,
    drain: () => drainRoutes([running], 60_000, clock, monitor),
    upstream: ownUpstream(running.hosts),
    allEnded: () => until(() => running.terminals.inFlight.size === 0),
    code,
    advise: (more) => code(terminal.begin()(), more),
    authorise: (more) => code(terminal.begin({ kind: 'authorisation' })(), more),
    update: (list, more) => running.update({ hosts: urlsOf(list), ...more }),
    state: (index = 0) => running.hosts.states()[index],
    outcomes: (kind) => self.advices.filter(({ outcome }) => outcome === kind).length,
  });
}

/** A promise, with the function that resolves it. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
