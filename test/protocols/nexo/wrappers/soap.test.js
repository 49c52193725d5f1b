import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { FORMS, WSA, element, envelope, formRig } from '../../../rig/forms.js';
import { textOf } from '../../../rig/wire.js';

const OLD_WSA = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';
const addressed = (xml, action, id = 'urn:id') => ({
  type: 'application/soap+xml',
  body: envelope(element(xml), `<a:Action s:mustUnderstand="1">${action}</a:Action><a:MessageID>${id}</a:MessageID>`),
});
const headerOf = ({ code, text }) => [code, textOf('wsa:Action', text), textOf('wsa:RelatesTo', text)];

t.test('I5 SUSP and rejections under WS-Addressing have an action, and relate to their request', async (t) => {
  const { terminal, sendWrapped, host } = await formRig(t, FORMS['SOAP body']);
  for (const [action, expected] of [
    ['http://tempuri.org/IAcquirer/Advise', 'http://tempuri.org/IAcquirer/AdviseResponse'],
    ['urn:a&amp;b:Port:adviseRequest', 'urn:a&amp;b:Port:adviseResponse'],
  ]) {
    const advice = terminal.begin();
    host.next(dropResponse);
    await sendWrapped(addressed(advice(), action));
    const retransmission = advice(1);
    for (const [xml, code] of [
      [retransmission, 'SUSP'],
      [retransmission, 'DPMG'],
      [advice(9), 'IMSG'],
      [advice('two'), 'PARS'],
    ])
      t.same(headerOf(await sendWrapped(addressed(xml, action, `urn:${code}`))), [code, expected, `urn:${code}`]);
  }

  const late = terminal.begin()(9);
  const named = await sendWrapped(addressed(late, /xmlns="(.*?)"/.exec(late)[1]));
  t.equal(headerOf(named)[1], /xmlns="(.*?)"/.exec(named.xml)[1], "an action that is the message's namespace");
  const old = await sendWrapped({ type: 'text/xml', body: addressed(late, 'urn:a').body.replace(WSA, OLD_WSA) });
  t.equal(textOf('wsa:To', old.text), `${OLD_WSA}/role/anonymous`);
  const headed = (header) => sendWrapped({ type: 'text/xml', body: envelope(element(late), header) });
  t.same(headerOf(await headed('<a:Action>urn:a</a:Action>')), ['IMSG', 'urn:aResponse', undefined]);
  t.notMatch((await headed('<Action xmlns="urn:own">book</Action>')).text, 'Header', 'not any Action is one');
});

t.test('I5 once the host has answered an action, the proxy answers it as the host does', async (t) => {
  const { terminal, sendWrapped, host } = await formRig(t, FORMS['SOAP body']);
  host.wrapNext = (xml) => addressed(xml, 'urn:acknowledge');
  await sendWrapped(addressed(terminal.begin()(), 'urn:advise'));
  const actionFor = async (action) => headerOf(await sendWrapped(addressed(terminal.begin()(9), action)))[1];
  t.same([await actionFor('urn:advise'), await actionFor('urn:cancel')], ['urn:acknowledge', 'urn:cancelResponse']);
});
