import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { rewrites, rig } from '../rig/proxy.js';
import { complaints, versionsOf } from './material.js';

const TRAILER = '<SctyTrlr><CnttTp>AUTH</CnttTp></SctyTrlr>';

/** Parties with every field that the version allows, and text that needs escaping. */
function dressed(xml, version) {
  const fields = (country) =>
    `<Tp>${version >= 9 ? 'TMGT' : 'OPOI'}</Tp><Issr>ACQR</Issr>${country ? '<Ctry>FR</Ctry>' : ''}<ShrtNm>é &amp; &lt;b></ShrtNm>`;
  return xml
    .replace(
      '</InitgPty>',
      `${fields(version >= 4).replaceAll('$', '$$')}</InitgPty><RcptPty><Id>"host"</Id>${fields(version >= 4)}</RcptPty>`,
    )
    .replace('</Id></POI>', `${fields(version >= 7)}</Id></POI>`)
    .replace(/<\/Accptr\w+><\/Document>/, version < 5 ? `${TRAILER}$&` : '$&');
}

const unfit = (xml) =>
  xml.replace(
    /<Hdr>.*<\/Hdr>/,
    `<Hdr><PrtcolVrsn>1234567</PrtcolVrsn><XchgId>x</XchgId><ReTrnsmssnCntr>?</ReTrnsmssnCntr><InitgPty><Id>${'i'.repeat(36)}</Id></InitgPty></Hdr>`,
  );

for (const [kind, number] of [
  ['completion', '003'],
  ['cancellation', '007'],
]) {
  t.ok(versionsOf(number).length >= 14, `schemas of ${number}`);
  for (const version of versionsOf(number)) {
    t.test(`I4 every reply to a version ${version} ${kind} advice is valid`, async (t) => {
      const { terminal, send, host } = await rig(t);
      const begin = () => {
        const transmit = terminal.begin({ kind, version, reference: '<a>&"' });
        return (counter) => dressed(transmit(counter), version);
      };
      const valid = (title, { body, code }, expected, excused = /^$/) =>
        t.same([code, complaints(body).filter((line) => !excused.test(line))], [expected, []], title);
      const approved = version === 1 && kind === 'cancellation' ? '200' : 'APPR';
      const unsigned = version < 5 ? /Missing child element.*SctyTrlr/ : undefined;

      const advice = begin();
      t.same(complaints(advice(1)), [], "the terminal's own message");
      host.next(
        rewrites((body) =>
          body
            .replace(/<RcncltnId>.*<\/RcncltnId>/, '')
            .replace(/<\/Accptr\w+><\/Document>/, version < 5 ? `${TRAILER}$&` : '$&'),
        ),
      );
      await send(advice());
      const retransmission = advice(1);
      valid('a replay', await send(retransmission), approved);
      valid('a duplicate', await send(retransmission), 'DPMG');
      valid('the limit', await send(advice(6)), 'IMSG');
      valid('broken XML', await send(advice(1).slice(0, -60)), 'PARS');
      valid('an unfit header', await send(unfit(advice())), 'PARS');

      const sensitive = begin();
      host.next(rewrites((body) => body.replace('<Envt>', '<Envt><Trck2>1</Trck2>')));
      await send(sensitive());
      valid('a response that the proxy made', await send(sensitive(1)), approved, unsigned);

      if (version < 9) return;
      const unknown = begin();
      host.next(dropResponse);
      await send(unknown());
      valid(
        'SUSP',
        await send(unknown(1)),
        'SUSP',
        version === 9 ? /The value 'SUSP' is not an element of the set/ : undefined,
      );
    });
  }
}

t.test('I4 a duplicate request gets a valid rejection in every version', async (t) => {
  const { terminal, send } = await rig(t);
  for (const version of versionsOf('001')) {
    const request = dressed(terminal.begin({ kind: 'authorisation', version })(), version);
    await send(request);
    const { code, body } = await send(request);
    t.same([code, complaints(body)], ['DPMG', []], `version ${version}`);
  }
});

t.test('the check can fail', async (t) => {
  const { terminal } = await rig(t);
  t.match(complaints(terminal.begin()().replace('<TxSucss>true', '<TxSucss>maybe')), [/TxSucss/]);
});
