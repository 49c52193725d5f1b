import t from 'tap';
import { templates } from '#src/protocols/nexo/xml/templates';
import { field, rewrites, rig } from '../../rig/proxy.js';
import { runScenarios } from '../../rig/scenarios.js';

// Cold comes first: a template that has been learnt stays.
for (const [title, missesPerTemplate] of [
  ['cold, with the parser alone', Infinity],
  ['warm, with a template for each shape', 1],
]) {
  t.test(title, async (t) => {
    templates.missesPerTemplate = missesPerTemplate;
    runScenarios(t, rig);

    t.test('S3 a response with track, PIN or security data is not stored', async (t) => {
      const { terminal, send, host } = await rig(t);
      for (const name of ['Trck2', 'TrckVal', 'NcrptdPINBlck', 'CardSctyCd', 'AuthntcnVal', 'PrtctdAuthntcnVal']) {
        const advice = terminal.begin();
        host.next(rewrites((body) => body.replace('</Envt>', `<Card><${name}>secret</${name}></Card>$&`)));
        t.equal(field(await send(advice()), name), 'secret', 'the POI gets it');
        t.notMatch((await send(advice(1))).text, 'secret', 'a replay lacks it');
      }
    });

    t.test('the messages were read in the way that the title says', async (t) => {
      t.equal(templates.hits > 0, missesPerTemplate === 1);
    });
  });
}
