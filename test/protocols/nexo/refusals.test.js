import t from 'tap';
import { rig, sends } from '../../rig/proxy.js';

const fault = (content) => `<s:Envelope xmlns:s="urn:x"><s:Body><s:Fault>${content}</s:Fault></s:Body></s:Envelope>`;

t.test('H only what proves that the host did not process an advice is a refusal', async (t) => {
  const { terminal, code, host } = await rig(t);
  for (const [status, body, retransmissionGets] of [
    ...[307, 308, 400, 404, 422, 429, 451].map((refusal) => [refusal, '', 'APPR']),
    [500, fault('<faultcode>s:Client.Authentication</faultcode>'), 'APPR'],
    [500, fault('<s:Code><s:Value>s:Sender</s:Value></s:Code>'), 'APPR'],
    [500, fault('<faultcode>s:Server</faultcode>'), 'SUSP'],
    ...[302, 408, 409, 444, 460, 499].map((doubt) => [doubt, '', 'SUSP']),
  ]) {
    const advice = terminal.begin();
    host.next(sends(status, body));
    await code(advice());
    t.equal(await code(advice(1)), retransmissionGets, `${status} ${body}`);
  }
});
