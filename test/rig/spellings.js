export const SOAP = 'http://www.w3.org/2003/05/soap-envelope';

/** Ways to write one message that must make no difference (I1). Each takes and gives text, but for encodings. */
export const SPELLINGS = {
  'a byte order mark': (xml) => `\uFEFF${xml}`,
  'blank lines first': (xml) => `\r\n\n  ${xml}`,
  'no declaration': (xml) => xml.replace(/^<\?xml.*?>/, ''),
  'an untrue declaration': (xml) =>
    xml.replace(/^<\?xml.*?>/, "<?xml version='1.1' encoding='utf-16' standalone='yes' ?>"),
  'ISO-8859-1': (xml) => Buffer.from(xml.replace('UTF-8', 'ISO-8859-1'), 'latin1'),
  'undeclared ISO-8859-1': (xml) => Buffer.from(xml, 'latin1'),
  'indentation with CRLF': (xml) => xml.replaceAll('><', '>\r\n\t<'),
  'values on lines of their own': (xml) => xml.replace(/>([^<]+)</g, '>\n  $1\n<'),
  comments: (xml) => xml.replaceAll('><', '><!-- <Hdr> </Hdr> --><').replace('42.50', '42<!-- -->.50'),
  'a processing instruction': (xml) => xml.replace('<Document', '<?trace on?><Document'),
  prefixes: (xml) => xml.replace(/<(\/?)(?=[A-Z])/g, '<$1n1:').replace('xmlns=', 'xmlns:n1='),
  'a namespace on each element': (xml) => xml.replace(/<([A-Z]\w*)>/g, '<$1 xmlns="urn:x">'),
  'a foreign namespace': (xml) => xml.replace(/xmlns="[^"]*"/, 'xmlns="urn:dialect"'),
  'no namespace': (xml) => xml.replace(/ xmlns="[^"]*"/, ''),
  'no Document': (xml) => xml.replace(/<\/?Document[^>]*>/g, ''),
  'a SOAP envelope': (xml) =>
    xml.replace(
      /<Document.*/s,
      `<s:Envelope xmlns:s="${SOAP}"><s:Header><AccptrId>1</AccptrId></s:Header><s:Body>$&</s:Body></s:Envelope>`,
    ),
  'a SOAP operation that is named after the message': (xml) =>
    xml.replace(
      /<Document.*/s,
      `<Envelope xmlns="${SOAP}"><Body><AccptrCmpltnAdvc><user>7</user>$&</AccptrCmpltnAdvc></Body></Envelope>`,
    ),
  'an unknown version': (xml) => xml.replace(/001\.\d\d"/, '001.47"'),
  'unknown elements': (xml) =>
    xml.replace('<Accptr', '<Xtra>1</Xtra><Accptr').replace('<Hdr>', '<Hdr><Xtra/>').replace('</Hdr>', '$&<Xtra/>'),
  'spaces around header values': (xml) =>
    xml.replace(/<Hdr>.*<\/Hdr>/, (header) => header.replace(/>([^<]+)</g, '> $1 <')),
  CDATA: (xml) => xml.replace(/>([^<&]+)</g, '><![CDATA[$1]]><'),
  'character references': (xml) => xml.replace(/>([^<&])/g, (_, first) => `>&#x${first.codePointAt(0).toString(16)};`),
  'a header in SplmtryData': (xml) =>
    xml.replace(
      '<Hdr>',
      '<SplmtryData><Hdr><XchgId>9</XchgId></Hdr></SplmtryData><Hdr><SplmtryData><ReTrnsmssnCntr>9</ReTrnsmssnCntr></SplmtryData>',
    ),
  'padding after the end': (xml) => `${xml}\r\n\0\0`,
};
