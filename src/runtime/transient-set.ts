const MIN_DELETIONS = 32;

/**
 * A Set for members that come and go with each message, and can each have a value. V8 links each table that a Set
 * outgrows to the next, so an old Set keeps its former members from being collected young, which cost an eighth of
 * the proxy's speed. This one moves to a new table in time. A loop may therefore see members that left while it ran.
 */
export class TransientSet<Member, Value = void> {
  private members = new Map<Member, Value>();
  private deletions = 0;

  get size(): number {
    return this.members.size;
  }

  /** Oldest first. */
  [Symbol.iterator](): Iterator<Member> {
    return this.members.keys();
  }

  has(member: Member): boolean {
    return this.members.has(member);
  }

  get(member: Member | undefined): Value | undefined {
    return this.members.get(member as Member);
  }

  add(member: Member, value: Value): void {
    this.members.set(member, value);
  }

  delete(member: Member): boolean {
    if (!this.members.delete(member)) return false;
    if (++this.deletions > MIN_DELETIONS + this.members.size)
      [this.members, this.deletions] = [new Map(this.members), 0];
    return true;
  }
}
