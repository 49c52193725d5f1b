import t from 'tap';
import { startDemo } from './demo.js';
import { Visitor } from './rig.js';

for (const protocol of ['nexo', 'qospay']) {
  t.test(`the ${protocol} demo has a week, a worklist and a file that resolves some of it`, async (t) => {
    const { link, origin, stop } = await startDemo(t, ['--protocol', protocol]);
    const user = new Visitor(origin);
    const { words } = await user.get(link);
    t.match(words, /Enforce mode.*Doubles stopped [1-9]\d+ .*Seen in observe mode [1-9].*Needs a person [1-9]\d /);

    const { path, html } = await user.post('/reconcile/sample');
    const chosen = html.matchAll(/<select id="[^"]*" name="(\w+)"(?:(?!<\/select>).)*?value="([^"]*)" selected/g);
    const times = html.matchAll(/value="([^"]*)" id="[^"]*" name="(since|until)"/g);
    const asOffered = [
      ...[...chosen].map(([, name, it]) => [name, it]),
      ...[...times].map(([, it, name]) => [name, it]),
    ];
    const findings = await user.post(path, asOffered);
    // Payments have no terminal, so the one that is missing leaves the file in doubt for them all.
    const lacking = protocol === 'nexo' ? 'Absent' : 'Ambiguous';
    for (const finding of ['Agreed', 'Booked', lacking, 'Missing', 'Differs', 'Unseen'])
      t.match(findings.words, new RegExp(`${finding} [1-9]`), finding);
    if (protocol === 'qospay') {
      const [resent] = /\/advices\/\d+/.exec((await user.get('/search?txRef=C')).html);
      t.match(
        (await user.get(resent)).words,
        'sent it again only after QOSPAY had said twice',
        "the story's payment C",
      );
    }
    t.same(await stop(), [0, null]);
  });
}
