import {
  type Candidate,
  NEXT_BATCH,
  type Obstacle,
  type Prospect,
  type Schedule,
  askForDelivery,
  describeObstacles,
  objectionToDelivery,
} from '../ledger/delivery.ts';
import { outlooksOf } from '../pipeline/outlook.ts';
import type { EntryRow } from '../store/search.ts';
import type { Books } from './books.ts';
import { InputError, type Justification, checkJustification } from './input.ts';
import { assumptionsOf } from './kept.ts';
import { type Plan, type Result, amendAdvices, restOfSales } from './resolve.ts';
import { Totals } from './totals.ts';

/** Asking the running proxy to deliver kept advices (K2, K4). Only the proxy ever opens one. */

const ASKED_AT_ONCE = 100;

export interface DeliveryOrder extends Justification {
  /** In spite of what holds them back now. */
  anyway: boolean;
  dryRun?: boolean;
}

interface Step {
  id: number;
  row: EntryRow | undefined;
  obstacles: Obstacle[];
  /** Why the proxy would not send it by itself. */
  doubt: string | undefined;
  objection: string | undefined;
}

export async function planOfDelivery(books: Books, ids: readonly number[], anyway: boolean): Promise<Plan> {
  const totals = new Totals();
  const [objections, warnings, held]: [Plan['objections'], string[], number[]] = [[], [], []];
  for await (const steps of stepsOf(books, ids, anyway)) {
    for (const { id, row, obstacles, doubt, objection } of steps) {
      if (obstacles.length > 0) held.push(id);
      if (objection !== undefined) objections.push({ id, objection });
      else if (row) totals.add(row);
      if (anyway && obstacles.length > 0) warnings.push(`Entry ${id} is sent though ${describeObstacles(obstacles)}.`);
      if (objection === undefined && doubt) warnings.push(`Entry ${id} is sent though ${doubt}.`);
    }
    warnings.push(...(await restOfSales(books, steps.flatMap(fitRow))));
  }
  const effect = 'The running proxy sends each to the host once, and that cannot be undone.';
  return { ...totals.money(), effect, objections, warnings, held };
}

export async function* deliverAll(books: Books, ids: readonly number[], order: DeliveryOrder): AsyncGenerator<Result> {
  checkJustification(order);
  const { actor, reason, anyway, dryRun } = order;
  const signature = { by: actor.by ?? actor.user, reason: reason.trim() };
  for await (const steps of stepsOf(books, ids, anyway)) {
    const rows = steps.flatMap(fitRow);
    yield* await amendAdvices(books, rows, actor, (matchOf) =>
      steps.map(({ id, row, obstacles, objection: earlier }) => {
        const match = row && earlier === undefined ? matchOf(row) : undefined;
        const entry = match?.find(id);
        const objection = earlier ?? objectionToDelivery(entry);
        if (match && entry && objection === undefined && !dryRun) askForDelivery(match, entry, obstacles, signature);
        return { id, row, objection };
      }),
    );
  }
}

async function* stepsOf(books: Books, given: readonly number[], anyway: boolean): AsyncGenerator<Step[]> {
  const { standstill, ...settings } = await assumptionsOf(books);
  // A request that lay in the store would send money at a time that nobody chose.
  if (standstill) throw new InputError(`${standstill}, so nothing can be delivered`);
  const asked = new Set(given);
  const prospectOf = (other: Candidate): ReturnType<Prospect> | undefined => {
    if (!asked.has(other.id) || objectionToDelivery(other) !== undefined) return undefined;
    return anyway ? 'anyway' : 'unless_held';
  };
  const assumptions = { ...settings, asked: prospectOf };
  // Oldest first, so that no reversal is on its way before its sale has been asked for.
  for (const ids = [...asked].sort((one, other) => one - other); ids.length > 0;) {
    const some = ids.splice(0, ASKED_AT_ONCE);
    const rows = await books.search.byIds(some);
    const outlookOf = await outlooksOf(books.store.kept, rows, assumptions);
    yield some.map((id) => {
      const row = rows.find((each) => each.id === id);
      const objection = objectionToDelivery(row);
      const { schedule, obstacles = [] } = (objection === undefined && row && outlookOf(row)) || {};
      const doubt = schedule && doubtIn(schedule);
      const isHeld = obstacles.length > 0 && !anyway;
      return {
        id,
        row,
        obstacles,
        doubt,
        objection: isHeld ? `is held back, since ${describeObstacles(obstacles)}` : objection,
      };
    });
  }
}

function fitRow({ row, objection }: Step): EntryRow[] {
  return row && objection === undefined ? [row] : [];
}

function doubtIn(schedule: Schedule): string | undefined {
  if (schedule.kind === 'after_batch') return NEXT_BATCH;
  return schedule.kind === 'person' && !schedule.isOnlySetting ? schedule.cause : undefined;
}
