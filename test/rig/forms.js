import { randomUUID } from 'node:crypto';
import { SaxesParser } from 'saxes';
import { LegacyHost } from '#src/simulator/host';
import { SimulatedServer } from '#src/simulator/server';
import { withFreePort } from './port.js';
import { rig } from './proxy.js';
import { SOAP } from './spellings.js';

// The forms that a message travels in (I5), written with none of the proxy's code.

export const WSA = 'http://www.w3.org/2005/08/addressing';
export const element = (xml) => xml.replace(/^<\?xml.*?>/, '');
export const escaped = (xml) =>
  xml.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;');
export const envelope = (body, header = '') =>
  `<s:Envelope xmlns:s="${SOAP}">${header && `<s:Header xmlns:a="${WSA}">${header}</s:Header>`}<s:Body>${body}</s:Body></s:Envelope>`;
export const operation = (content, isReply) => {
  const [name, parameter] = isReply ? ['SendResponse', 'SendResult'] : ['Send', 'message'];
  return `<${name} xmlns="urn:acquirer"><${parameter}>${content}</${parameter}></${name}>`;
};
export const urlEncoded = (text) => new URLSearchParams({ x: text }).toString().slice(2);

/** Each part is its headers and its content. */
export function multipart(parts, type = 'multipart/related; type="application/xop+xml"') {
  const boundary = `uuid:${randomUUID()}`;
  const written = parts.map(([headers, content]) => `\r\n--${boundary}\r\n${headers}\r\n\r\n${content}`);
  return { type: `${type}; boundary="${boundary}"`, body: `${written.join('')}\r\n--${boundary}--\r\n` };
}
export const ROOT = 'Content-ID: <root>\r\nContent-Type: application/xop+xml; type="application/soap+xml"';
export const include = (id) => `<xop:Include xmlns:xop="http://www.w3.org/2004/08/xop/include" href="cid:${id}"/>`;

export function base64(content, width = Infinity, lineBreak = '\r\n') {
  const text = Buffer.from(content).toString('base64');
  return width < text.length ? text.match(new RegExp(`.{1,${width}}`, 'g')).join(lineBreak) : text;
}
const fromBase64 = (text = '') => documentIn(Buffer.from(text, 'base64').toString());

const soap = (body) => ({ type: 'application/soap+xml', body });
const form = (body) => ({ type: 'application/x-www-form-urlencoded', body });
const documentIn = (text) => /<Document.*<\/Document>/s.exec(text)?.[0];
const fieldIn = (text) => new URLSearchParams(text).get('msg') ?? undefined;
function textIn(xml) {
  const parser = new SaxesParser();
  let text = '';
  for (const event of ['text', 'cdata']) parser.on(event, (more) => (text += more));
  parser.write(/<s:Body>.*<\/s:Body>/s.exec(xml)?.[0] ?? '');
  return text || undefined;
}

/** `showsReply` is set where a request shows how its reply is wrapped, and `isLearnt` where an earlier reply does. */
export const FORMS = {
  'SOAP body': { wrap: (xml) => soap(envelope(element(xml))), unwrap: documentIn, showsReply: true },
  'SOAP operation': {
    wrap: (xml, isReply) => soap(envelope(operation(element(xml), isReply))),
    unwrap: documentIn,
    isLearnt: true,
  },
  'SOAP string': {
    wrap: (xml, isReply) => soap(envelope(operation(escaped(xml), isReply))),
    unwrap: textIn,
    isLearnt: true,
  },
  'SOAP CDATA': {
    wrap: (xml, isReply) => soap(envelope(operation(`<![CDATA[${xml}]]>`, isReply))),
    unwrap: textIn,
    isLearnt: true,
  },
  'SOAP base64': {
    wrap: (xml, isReply) => soap(envelope(operation(base64(xml, 76, '&#13;\n'), isReply))),
    unwrap: (text) => fromBase64(textIn(text)),
    isLearnt: true,
  },
  BizMsg: {
    wrap: (xml) => ({
      type: 'application/xml',
      body: `<BizMsg><AppHdr><BizMsgIdr>${randomUUID()}</BizMsgIdr></AppHdr>${element(xml)}</BizMsg>`,
    }),
    unwrap: documentIn,
  },
  MTOM: { wrap: (xml) => multipart([[ROOT, envelope(element(xml))]]), unwrap: documentIn, isLearnt: true },
  'MTOM string': {
    wrap: (xml, isReply) => multipart([[ROOT, envelope(operation(escaped(xml), isReply))]]),
    unwrap: textIn,
    isLearnt: true,
  },
  'MTOM base64': {
    wrap: (xml, isReply) => multipart([[ROOT, envelope(operation(base64(`\uFEFF${xml}`), isReply))]]),
    unwrap: (text) => fromBase64(textIn(text)),
    isLearnt: true,
  },
  'MTOM attachment': {
    wrap: (xml, isReply) =>
      multipart([
        [ROOT, envelope(operation(include('message'), isReply))],
        ['Content-ID: <message>\r\nContent-Transfer-Encoding: binary', xml],
      ]),
    unwrap: documentIn,
    isLearnt: true,
  },
  'form data in base64': {
    wrap: (xml) =>
      multipart(
        [
          ['Content-Disposition: form-data; name="a"', '1'],
          [
            'Content-Disposition: form-data; name="msg"\r\nContent-Transfer-Encoding: base64',
            btoa(unescape(encodeURIComponent(xml))),
          ],
        ],
        'multipart/form-data',
      ),
    unwrap: (text) => documentIn(Buffer.from(/base64\r\n\r\n([^-]*)/.exec(text)?.[1] ?? '', 'base64').toString()),
  },
  'form field': { wrap: (xml) => form(`a=1&msg=${urlEncoded(xml)}&z=2`), unwrap: fieldIn },
  'form field, encoded twice': {
    wrap: (xml) => form(`msg=${urlEncoded(urlEncoded(xml))}`),
    unwrap: (text) => fieldIn(text) && fieldIn(`msg=${fieldIn(text)}`),
    isLearnt: true,
  },
};

export const PLAIN = { wrap: (xml) => ({ type: 'application/xml', body: xml }), unwrap: documentIn, showsReply: true };

/** A host that takes one form and answers in another. Its application and its mishaps see bare messages. */
class WrappingServer extends SimulatedServer {
  /** May be replaced for one reply. */
  wrapNext;

  constructor(application, options, asked, answered) {
    super(application, options);
    Object.assign(this, { asked, answered });
  }

  async exchange(received) {
    const body = Buffer.from(this.asked.unwrap(received.body.toString()) ?? '');
    const sent = await super.exchange({ ...received, body, wrapped: received.body });
    if (!sent?.body?.includes('<Accptr')) return sent;
    const wrapped = (this.wrapNext ?? this.answered.wrap)(sent.body.toString(), true);
    this.wrapNext = undefined;
    return { ...sent, headers: { 'Content-Type': wrapped.type }, body: wrapped.body };
  }
}

/** A rig whose terminal sends in one form, and reads only the form that its host answers in. */
export async function formRig(t, asked, { answered = asked, settings = {}, security, scheme = 'http' } = {}) {
  const url = `${scheme}://127.0.0.1:0`;
  const host = await new WrappingServer(
    new LegacyHost(security),
    { url: await withFreePort(url) },
    asked,
    answered,
  ).up();
  t.teardown(() => host.down());
  const started = await rig(t, { listen: url, ...settings }, { host, security });
  const { send } = started;
  const sendWrapped = async ({ type, body }, options) => {
    const answer = await send(body, { headers: { 'Content-Type': type }, halfCloses: true, ...options });
    const xml = answered.unwrap(answer.text);
    const code = /<(?:Rspn|RjctRsn)>([A-Z]{4})</.exec(xml)?.[1] ?? String(answer.status || 'closed');
    return { ...answer, xml, code };
  };
  return Object.assign(started, { sendWrapped, send: (xml, options) => sendWrapped(asked.wrap(xml), options) });
}
