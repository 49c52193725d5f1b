import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { PassThrough, Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { HttpError, HttpParser, readRequestHead } from '#src/transport/http/parser';
import { startHost, until } from '../rig/proxy.js';
import { route } from '../rig/route.js';
import { SEEDED } from '../rig/trees.js';
import { dial } from '../rig/wire.js';

// Tolerance must never let one stream be read in two ways (I7).

/** Every body looks like a request, which a reader that is off by a length would serve. */
const BODY = 'POST /inner HTTP/1.1\r\nContent-Length: 0\r\n\r\n';
const SIZE = BODY.length;
const CHUNKS = `${SIZE.toString(16)}\r\n${BODY}\r\n0\r\n\r\n`;
const request = (headers, body = BODY, version = 'HTTP/1.1') =>
  `POST /outer ${version}\r\nHost: a\r\n${headers}\r\n\r\n${body}`;
const LENGTH = `Content-Length: ${SIZE}`;
const CHUNKED = 'Transfer-Encoding: chunked';

const STRICT = [
  request(LENGTH),
  request(`content-length:\t00${SIZE} `),
  request(CHUNKED, CHUNKS),
  request(`Connection: Content-Length\r\n${LENGTH}`),
  ...[';a', ';a=b;c', ' ; a = "b;\\"c"'].map((extension) =>
    request(CHUNKED, CHUNKS.replace('\r\n', `${extension}\r\n`)),
  ),
  request(CHUNKED, `${CHUNKS.slice(0, -4)};last\r\nX-Sum: 5\r\n\r\n`),
];
const TOLERATED = [
  request(LENGTH).replace('a\r\n', 'a\n'),
  request(LENGTH).replace('a\r\n', 'a\r\r\n'),
  request(LENGTH, BODY, 'HTTP/1.1 '),
  request(`${LENGTH}\r\n${LENGTH}`),
  request(`Content-Length: ${SIZE}, ${SIZE}`),
  request(`X : 1\r\n${LENGTH}`),
  request(`X: 1\r\n folded\r\n${LENGTH}`),
  request(CHUNKED, CHUNKS.replace('\r\n', '\n')),
  ...[';a="b', ' ', ';'].map((extension) => request(CHUNKED, CHUNKS.replace('\r\n', `${extension}\r\n`))),
  request(CHUNKED, `${CHUNKS.slice(0, -2)}POST /inner HTTP/1.1\r\n\r\n`),
  request(CHUNKED, `${CHUNKS.slice(0, -2)}Content-Length: 5\r\n\r\n`),
];
const AMBIGUOUS = [
  ...['Host: b', 'host: a', 'Host : b'].map((line) => request(`${line}\r\n${LENGTH}`)),
  request(`${LENGTH}\r\n${CHUNKED}`, CHUNKS),
  request(`${LENGTH}\r\nContent-Length: 0`),
  ...[`+${SIZE}`, `-${SIZE}`, '0x2b', '4e1', '4 3', '', '9'.repeat(20)].map((text) =>
    request(`Content-Length: ${text}`),
  ),
  request(`Content-Length : ${SIZE}`),
  request(`Content-Length:\r\n ${SIZE}`),
  request(`X: 1\r\n ${LENGTH}`),
  request(`X: 1\r${LENGTH}`),
  request(`\x0b${CHUNKED}`, CHUNKS),
  request(`${CHUNKED}\xa0`, CHUNKS),
  request(`${CHUNKED}\r\n${CHUNKED}`, CHUNKS),
  request(`${CHUNKED}, identity`, CHUNKS),
  request(CHUNKED, CHUNKS, 'HTTP/1.0'),
  ...['zz', '0x2b', '-2b', '2a', `1${'0'.repeat(16)}2b`, '2b\rx'].map((size) =>
    request(CHUNKED, CHUNKS.replace('2b', size)),
  ),
];

const padding = fc.constantFrom('', '', '\r\n', '\r\n\r\n');
const kinds = fc.oneof(
  { arbitrary: fc.constantFrom(...STRICT), weight: 4 },
  { arbitrary: fc.constantFrom(...TOLERATED), weight: 1 },
  { arbitrary: fc.constantFrom(...AMBIGUOUS), weight: 1 },
);
const pipelines = fc.array(fc.tuple(padding, kinds), { minLength: 1, maxLength: 6 });
const splits = fc.array(fc.integer({ min: 1, max: 150 }), { maxLength: 30 });

function* piecesOf(text, sizes) {
  let bytes = Buffer.from(text, 'latin1');
  for (const size of [...sizes, Infinity]) {
    if (bytes.length > 0) yield bytes.subarray(0, size);
    bytes = bytes.subarray(size);
  }
}

t.test(
  'I7 the host gets the requests up to the first tolerated one, and nothing from an ambiguous one on',
  async (t) => {
    const host = await startHost(t);
    // The rules read each body whole, as they do an advice's, before any of it is passed on.
    const { url, lines } = await route(t, host);
    const property = fc.asyncProperty(pipelines, splits, async (pipeline, sizes) => {
      const requests = [...pipeline.map(([, text]) => text), TOLERATED[0]];
      const last = requests.findIndex((text) => !STRICT.includes(text));
      const isRefused = AMBIGUOUS.includes(requests[last]);
      const line = await dial(t, url);
      for (const piece of piecesOf(pipeline.flat().join('') + TOLERATED[0], sizes))
        await nextTurn(line.socket.write(piece));
      await until(() => line.closed);
      const received = host.received.splice(0).map(({ path, body }) => `${path} ${body}`);
      assert.deepEqual(received, Array(isRefused ? last : last + 1).fill(`/outer ${BODY}`));
      assert.equal(line.text.match(/HTTP\/1.1 \d+/g).length, last + 1);
      assert.deepEqual(
        lines.splice(0).map(({ peer }) => peer),
        isRefused ? ['127.0.0.1'] : [],
      );
    });
    const examples = [...STRICT, ...TOLERATED, ...AMBIGUOUS].map((text) => [[['', text]], []]);
    await t.resolves(fc.assert(property, { ...SEEDED, examples }));
  },
);

/** The requests that the proxy's parser reads, and whether it would go on after the last. */
function ourReading(pieces) {
  const parser = new HttpParser('requests');
  const requests = [];
  let current;
  try {
    for (const piece of pieces) {
      parser.push(piece);
      while ((current ??= readRequestHead(parser))) {
        current.body ??= '';
        for (let part; (part = parser.readBody());) current.body += part.toString('latin1');
        if (parser.isInBody) break;
        requests.push({ path: current.path, body: current.body, isStrict: !parser.neededTolerance });
        if (parser.neededTolerance || !current.keepsAlive) return requests;
        current = undefined;
      }
    }
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
  }
  return requests;
}

/** The requests that Node's strict parser reads before it gives up. */
async function nodesReading(text) {
  const requests = [];
  const server = createServer({ requireHostHeader: false }, (incoming) => {
    const read = { incoming, path: incoming.url, body: '' };
    requests.push(read);
    incoming.on('data', (part) => (read.body += part.toString('latin1'))).on('error', () => {});
  }).on('clientError', () => {});
  const input = new PassThrough();
  server.emit('connection', Duplex.from({ readable: input, writable: new PassThrough().resume() }));
  input.write(text, 'latin1');
  await nextTurn();
  return requests.filter(({ incoming }) => incoming.complete).map(({ path, body }) => ({ path, body }));
}

t.test('I7 a damaged stream reads the same however it is split, and as a strict parser reads it', async (t) => {
  const damage = fc.array(
    fc.tuple(fc.nat(), fc.constantFrom('', ' ', '\t', '\r', '\n', '0', ':', ';', ',', '\0', '\xa0')),
    {
      maxLength: 3,
    },
  );
  let compared = 0;
  const property = fc.asyncProperty(pipelines, damage, splits, async (pipeline, edits, sizes) => {
    let text = pipeline.flat().join('');
    for (const [place, character] of edits) {
      const at = place % text.length;
      text = text.slice(0, at) + character + text.slice(character ? at : at + 1);
    }
    const ours = ourReading(piecesOf(text, []));
    assert.deepEqual(ourReading(piecesOf(text, sizes)), ours);
    const strict = await nodesReading(text);
    for (const [index, { path, body, isStrict }] of ours.slice(0, strict.length).entries()) {
      if (isStrict) assert.deepEqual({ path, body }, strict[index]);
      compared += 1;
    }
  });
  await fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns * 5 });
  t.ok(compared > 500, `${compared} requests were compared`);
});

t.test('I3 I7 headers past the limit get 431, which is counted', async (t) => {
  const { url, counts } = await route(t, await startHost(t));
  const line = await dial(t, url);
  line.socket.write(request(`X: ${'x'.repeat(35 * 1024)}`));
  await line.sees(/^HTTP\/1.1 431/);
  t.equal(counts.malformed_requests, 1);
});
