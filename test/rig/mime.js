import { base64, element, envelope, include, operation } from './forms.js';

// Multipart bodies as mail libraries write them, and browsers do not.

const TYPE = 'multipart/related; type="application/xop+xml"; boundary="=_b (1)"';
const [OPEN, CLOSE] = ['--=_b (1)', '--=_b (1)--'];
const XML = 'Content-Type: text/xml';
const crlf = (...lines) => ({ type: TYPE, body: lines.join('\r\n') });
const quotedPrintable = (text) =>
  Array.from(Buffer.from(text), (byte) =>
    byte > 126 || byte === 61 ? `=${byte.toString(16).toUpperCase()}` : String.fromCharCode(byte),
  )
    .join('')
    .replace(/Accp|Cmpl/g, '$&=\r\n');

export const MIME = {
  'a preamble line that begins with --': (xml) => crlf('-- sent by a till', OPEN, XML, '', xml, CLOSE),
  'a preamble between rules': (xml) => crlf('-----', 'Note: none', '-----', '-------', OPEN, XML, '', xml, CLOSE),
  'lines that end with LF': (xml) => ({ type: TYPE, body: [OPEN, XML, '', xml, CLOSE, ''].join('\n') }),
  'mixed line ends': (xml) => ({ type: TYPE, body: `${OPEN}\r\n${XML}\n\r\n${xml}\n${CLOSE}\n` }),
  'transport padding': (xml) => crlf(`${OPEN} \t`, XML, '', xml, `${CLOSE}  `, ''),
  'no headers': (xml) => crlf(OPEN, '', xml, CLOSE),
  'an empty part first': (xml) => crlf(OPEN, OPEN, XML, '', OPEN, XML, '', xml, CLOSE),
  'a header in ISO-8859-1': (xml) => ({
    type: TYPE,
    body: Buffer.concat([
      Buffer.from(`${OPEN}\r\nContent-Description: reçu\r\n\r\n`, 'latin1'),
      Buffer.from(`${xml}\r\n${CLOSE}`),
    ]),
  }),
  'an epilogue': (xml) => crlf(OPEN, XML, '', xml, CLOSE, 'The end.', OPEN, XML, '', xml),
  'no closing line': (xml) => crlf(OPEN, XML, '', xml),
  'a line that only begins as the boundary does': (xml) => crlf(OPEN, '', `${OPEN}x`, OPEN, XML, '', xml, CLOSE),
  'a folded encoding with a comment, in capitals': (xml) =>
    crlf(OPEN, 'CONTENT-TRANSFER-ENCODING:', '\tBase64 (as (usual))', '', base64(xml, 76), CLOSE),
  'quoted-printable': (xml) =>
    crlf(OPEN, 'Content-Transfer-Encoding: quoted-printable', '', quotedPrintable(xml), CLOSE),
  'quoted-printable that ends in a soft break': (xml) =>
    crlf(OPEN, 'Content-Transfer-Encoding: quoted-printable', '', `${quotedPrintable(xml)}=`, CLOSE),
  'its own headers first': (xml) =>
    crlf('MIME-Version: 1.0', `Content-Type: ${TYPE}; start="<r>"`, '', OPEN, 'Content-ID: <r>', '', xml, CLOSE),
  'a part that is multipart': (xml) =>
    crlf(
      OPEN,
      'Content-Type: multipart/mixed;',
      ' boundary=in (ner)',
      '',
      '<p>',
      '--in',
      XML,
      '',
      xml,
      '--in--',
      CLOSE,
    ),
  'the root last': (xml) => ({
    ...crlf(OPEN, 'Content-ID: <m>', '', xml, OPEN, 'Content-ID: <r>', '', envelope(operation(include('m'))), CLOSE),
    type: `${TYPE}; start="<r>"`,
  }),
};

/** Only the content type tells that these are multipart. */
export const STATED_MIME = {
  'a long preamble': (xml) => crlf('Text. '.repeat(300), OPEN, XML, '', envelope(element(xml)), CLOSE),
  'a preamble of markup': (xml) => crlf('<html>See the parts.</html>', OPEN, XML, '', xml, CLOSE),
  'an unquoted boundary, with a comment': (xml) => ({
    type: 'Multipart/Mixed (boundary=a); BOUNDARY=b (the real one)',
    body: `From <till>\r\n--b\r\n\r\n${xml}\r\n--b--`,
  }),
};
