/** Remembers the last two results, for work that a burst of messages repeats. */
export function memoised<Key, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  let last: [Key, Result] | undefined;
  let before: [Key, Result] | undefined;
  return (key) => {
    if (last?.[0] === key) return last[1];
    [last, before] = [before?.[0] === key ? before : [key, compute(key)], last];
    return last[1];
  };
}
