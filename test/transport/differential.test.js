import fc from 'fast-check';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { Terminal } from '#src/simulator/terminal';
import { rig } from '../rig/proxy.js';
import * as quirks from '../rig/quirks.js';
import { SEEDED } from '../rig/trees.js';
import { textOf } from '../rig/wire.js';

// Each terminal talks to its host directly, then through the proxy. Nothing may differ but a stopped retransmission.

const { LAST, needsAsking, servesMany } = quirks;
const HOSTS = Math.ceil(SEEDED.numRuns / 10);
const TERMINALS_EACH = 5;
const draw = (arbitrary, count, offset = 0) => fc.sample(arbitrary, { seed: SEEDED.seed + offset, numRuns: count });

let pois = 0;
function conversation() {
  const terminal = new Terminal(`POI-${++pois}`);
  const advice = terminal.begin();
  const request = () => terminal.begin({ kind: 'authorisation' })();
  const messages = [request(), advice(), terminal.begin({ kind: 'reversal' })(), 'not nexo', request()];
  return { messages, retransmit: () => advice(1) };
}

/** A terminal keeps its connection only where its host would serve it, or says that it will not. */
function fitted(drawn, host) {
  const terminal = needsAsking(host) ? { ...drawn, asksToClose: true } : drawn;
  const endsEach = terminal.asksToClose || (terminal.version === 'HTTP/1.0' && host.closing !== 'never');
  const mayKeep = (servesMany(host) && !endsEach) || (host.closing === 'announced' && terminal.connections === 'kept');
  return mayKeep || terminal.connections === 'half-closed' ? terminal : { ...terminal, connections: 'one each' };
}

async function compare(t, { host, proxy }, talk) {
  const observe = async (url) => ({ terminalGot: await talk(url), hostGot: host.seen.splice(0) });
  const direct = await observe(host.url);
  t.strictSame(await observe(proxy.url), direct);
  return direct;
}

for (const [index, hostQuirks] of draw(quirks.HTTP_HOSTS, HOSTS).entries()) {
  t.test(`I7 H7 HTTP host ${JSON.stringify(hostQuirks)}`, async (t) => {
    const host = await quirks.httpHost(t, hostQuirks);
    const started = await rig(t, {}, { host, clock: systemClock });
    for (const drawn of draw(quirks.HTTP_TERMINALS, TERMINALS_EACH, index)) {
      const terminal = fitted(drawn, hostQuirks);
      await t.test(JSON.stringify(terminal), async (t) => {
        const { messages, retransmit } = conversation();
        host.lengthName = terminal.chunked && terminal.version !== 'HTTP/1.0' ? 'Content-Length' : terminal.lengthName;
        const { terminalGot } = await compare(t, started, (url) => quirks.httpTerminal(url, terminal, messages));
        t.equal(terminalGot.join().match(/APPR/g).length, 4, 'the pair works');
        const [replay] = await quirks.httpTerminal(started.proxy.url, terminal, [retransmit()]);
        t.equal(textOf('Rspn', replay), 'APPR');
        t.same(host.seen, [], 'the retransmission is stopped');
        // A host that never closes would serve the hidden advice with no proxy too.
        if (hostQuirks.closing === 'never' && servesMany(hostQuirks)) return;
        const { method, body } = quirks.hiddenInGet(retransmit());
        const once = { ...terminal, method, connections: 'one each', asksToClose: true };
        await quirks.httpTerminal(started.proxy.url, once, [body]);
        t.notMatch(host.seen.splice(0).join(), /\bPOST,/, 'and so is one in the body of a GET');
      });
    }
  });
}

for (const [index, hostQuirks] of draw(quirks.TCP_HOSTS, HOSTS).entries()) {
  t.test(`H6 H9 H10 TCP host ${JSON.stringify(hostQuirks)}`, async (t) => {
    const host = await quirks.tcpHost(t, hostQuirks);
    const started = await rig(t, { listen: 'tcp://127.0.0.1:0' }, { host, clock: systemClock });
    for (const drawn of draw(quirks.TCP_TERMINALS, TERMINALS_EACH, index)) {
      const terminal = fitted(drawn, hostQuirks);
      await t.test(JSON.stringify(terminal), async (t) => {
        const { messages, retransmit } = conversation();
        const isPipelined = terminal.connections === 'pipelined';
        // On a slow disk a request may overtake an advice, and then the host must not wait for the last message.
        const sent = isPipelined
          ? [...messages, messages[1].replace('42.50', '1').replace('Id>1<', 'Id>77<')]
          : messages;
        const marked = sent.map((message, at) => (isPipelined && at < sent.length - 1 ? message : message + LAST));
        const talk = async (url) => {
          const frames = await quirks.tcpTerminal(url, terminal, marked, hostQuirks.extra ? 2 : 1);
          // What may overtake (D4, H9) depends on the disk, so channel.test.js checks order, on a clock of its own.
          if (isPipelined) host.seen.sort();
          return frames.sort();
        };
        const { terminalGot } = await compare(t, started, talk);
        t.ok(terminalGot.join().match(/APPR/g).length >= 4, 'the pair works');
        const [replay] = await quirks.tcpTerminal(
          started.proxy.url,
          { ...terminal, keepAlives: false },
          [retransmit()],
          1,
        );
        t.equal(textOf('Rspn', replay), 'APPR');
        t.same(host.seen, [], 'the retransmission is stopped');
      });
    }
  });
}
