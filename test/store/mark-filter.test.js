import { hash } from 'node:crypto';
import t from 'tap';
import { MarkFilter } from '#src/store/sqlite/backend';

const keyOf = (number) => hash('md5', String(number));

t.test('D4 the filter knows every mark that has not expired, and rules most others out', async (t) => {
  const filter = new MarkFilter();
  t.ok(filter.mayHave(keyOf(0)), 'it rules nothing out before it is complete');
  filter.isComplete = true;
  const lifetime = 1000;
  const missed = [];
  for (let now = 1; now <= 5000; now++) {
    filter.add(keyOf(now), now + lifetime, now);
    if (!filter.mayHave(keyOf(Math.max(1, now - lifetime + 1)))) missed.push(now);
  }
  t.same(missed, []);
  t.notOk(filter.mayHave(keyOf(1)), 'an old generation is dropped');
  t.notOk(filter.mayHave(keyOf(5001)));
});
