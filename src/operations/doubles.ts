import type { Settings } from '../config/schema.ts';
import { APPROVALS, hasResponse, isApproved } from '../ledger/entry.ts';
import { typeOf } from '../ledger/summary.ts';
import type { DayCopies } from '../store/search.ts';
import { type Money, type Sum, Totals } from './totals.ts';

/** Further copies of advices. `count` has them all, and `amounts` those of sales that the host has booked (M4). */
export interface Doubles extends Money {
  /** The copies of sales whose outcome is not known. */
  unknown: Sum;
}

export function codesOf({ protocol, qospay }: Settings): Record<'approved' | 'declined', readonly string[]> {
  return protocol === 'qospay'
    ? { approved: qospay.succeeded.map((code) => code.toUpperCase()), declined: qospay.failed }
    : { approved: APPROVALS, declined: ['DECL'] };
}

/** Adds up copies by what the host made of their advices. */
export class DoubleTotals {
  private count = 0;
  private readonly known = new Totals();
  private readonly unknown = new Totals();

  constructor(private readonly approved: readonly string[]) {}

  add(advice: DayCopies, copies: number): void {
    this.count += copies;
    if (hasResponse(advice) && !isApproved(advice, this.approved)) return;
    if ((typeOf(advice) ?? 'sale') !== 'sale') this.known.add(advice, copies);
    // Its authorisation or a batch books such a sale, so a second copy books nothing.
    else if (advice.capture !== 'false') (hasResponse(advice) ? this.known : this.unknown).add(advice, copies);
  }

  doubles(): Doubles {
    const { count, amounts } = this.unknown.money();
    return { ...this.known.money(), count: this.count, unknown: { count, amounts } };
  }
}
