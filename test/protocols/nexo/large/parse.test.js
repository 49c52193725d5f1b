import t from 'tap';
import { parseLargeReply, parseLargeRequest } from '#src/protocols/nexo/large/parse';
import { run } from '#src/protocols/nexo/large/thread';
import { classifyResponse } from '#src/protocols/nexo/read-reply';
import { readRequest } from '#src/protocols/nexo/read-request';
import { Terminal } from '#src/simulator/terminal';
import { approvalOf } from '../../../rig/wire.js';

t.test(
  'H2 a large 400 that the parsing thread has no room for is no refusal, since it may be a response',
  async (t) => {
    const request = new Terminal().begin()();
    const advice = readRequest(Buffer.from(request), undefined).readAdvice();
    const content = Buffer.from(approvalOf(request) + ' '.repeat(20_000));
    const causes = [];
    const monitor = { log: { error: ({ cause }) => causes.push(cause) } };
    async function outcome() {
      const parsed = await parseLargeReply(content, undefined, monitor).parseAll();
      return classifyResponse(advice, { status: 400, headers: [], content }, parsed.read(false)).kind;
    }

    // One task runs, and the next takes up the whole queue.
    const others = [content.length, 128 * 1024 * 1024].map((bytes) => run(bytes, 'readWholeReply', content));
    t.equal(await outcome(), 'unknown');
    t.equal(causes.length, 1);
    await Promise.all(others);
    t.equal(await outcome(), 'answered', 'as this one is');
  },
);

t.test(
  'a large request whose reference comes late reads as it does whole, and only a clear one is spared that',
  async (t) => {
    const plain = new Terminal().begin({ kind: 'authorisation', reference: '0042' })();
    const decoy = '<TxId><TxDtTm>2027-01-01T00:00:00Z</TxDtTm><TxRef>7</TxRef></TxId>';
    const padded = (more, xml = plain) => xml.replace('<Tx>', `<Cntxt>${'<a>b</a>'.repeat(3000)}${more}</Cntxt><Tx>`);
    const withNone = plain.replace(/<TxId>.*<\/TxId>/, '');
    for (const [xml, isSpared] of [
      [padded(''), true],
      [
        padded('')
          .replace(/<(\/?)(?=[A-Za-z])/g, '<$1n:')
          .replace('xmlns=', 'xmlns:n='),
        true,
      ],
      [padded(decoy), false],
      [padded(`<!--${decoy}-->`, withNone), false],
      [padded(`<?note ${decoy}?>`, withNone), false],
      [padded(`<OrgnlTx>${decoy}</OrgnlTx>`, withNone), false],
      [padded('').replace('>0042<', '>&#52;2<'), false],
    ]) {
      const content = Buffer.from(xml);
      const parsed = parseLargeRequest({ content }, undefined, {});
      t.equal(parsed.parseAll === undefined, isSpared);
      const { reading } = (await parsed.parseAll?.()) ?? parsed;
      t.same({ ...reading, echo: undefined }, { ...readRequest(content).reading, echo: undefined });
    }
  },
);
