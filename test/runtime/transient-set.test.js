import fc from 'fast-check';
import t from 'tap';
import { TransientSet } from '#src/runtime/transient-set';

t.test('it has what a Map has, in the same order, however often it has moved to a new table', async (t) => {
  const [ours, map] = [new TransientSet(), new Map()];
  const steps = fc.sample(fc.tuple(fc.boolean(), fc.nat(20)), { seed: 29, numRuns: 2000 });
  const differing = steps.filter(([adds, member], value) => {
    if (adds) ours.add(member, map.set(member, value).get(member));
    else if (ours.delete(member) !== map.delete(member)) return true;
    return ours.size !== map.size || String([...ours].map((each) => [each, ours.get(each)])) !== String([...map]);
  });
  t.same(differing, []);
});
