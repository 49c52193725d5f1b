import t from 'tap';
import { runScenarios } from '../rig/scenarios.js';
import { over } from '../rig/transports.js';

// Each scheme once on each side. Plain HTTP on both is in test/nexo.
for (const [listen, upstream] of [
  ['tcp', 'tcp'],
  ['tls', 'https'],
  ['https', 'tls'],
]) {
  t.test(`${listen} to ${upstream}`, async (t) => {
    // On a terminal's own connection to the host, a stray reply passes (H10), as frames.test.js shows.
    const applies = (title) => upstream !== 'tcp' || !/another (exchange's|kind)/.test(title);
    runScenarios(t, over(listen, upstream), { applies, noAnswer: listen === 'https' ? undefined : 'closed' });
  });
}

t.test('any listener works with any upstream', async (t) => {
  const schemes = ['http', 'https', 'tcp', 'tls'];
  for (const listen of schemes) {
    for (const upstream of schemes) {
      const { terminal, code, host } = await over(listen, upstream)(t);
      const advice = terminal.begin();
      const diagnostic = terminal.begin({ kind: 'authorisation' })().replaceAll('AuthstnReq', 'DgnstcReq');
      const large = diagnostic.replace('<Envt>', `$&${' '.repeat(3e6)}`);
      const codes = [await code(advice()), await code(advice(1)), await code(diagnostic), await code(large)];
      t.same(
        [...codes, host.calls, host.received[2].body.length],
        ['APPR', 'APPR', 'APPR', 'APPR', 3, large.length],
        `${listen} to ${upstream}`,
      );
    }
  }
});
