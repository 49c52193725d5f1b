import {
  type Candidate,
  type Obstacle,
  askForDelivery,
  describeObstacles,
  objectionToDelivery,
} from '../ledger/delivery.ts';
import { isRecent } from '../pipeline/heartbeat.ts';
import { outlooksOf } from '../pipeline/outlook.ts';
import type { EntryRow } from '../store/search.ts';
import type { Books } from './books.ts';
import { InputError, type Justification, checkJustification } from './input.ts';
import { assumptionsOf } from './kept.ts';
import { type Plan, type Result, amendAdvices } from './resolve.ts';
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
  objection: string | undefined;
}

export async function planOfDelivery(books: Books, ids: readonly number[], anyway: boolean): Promise<Plan> {
  const totals = new Totals();
  const [objections, warnings, held]: [Plan['objections'], string[], number[]] = [[], [], []];
  for await (const steps of stepsOf(books, ids, anyway)) {
    for (const { id, row, obstacles, objection } of steps) {
      if (obstacles.length > 0) held.push(id);
      if (objection !== undefined) objections.push({ id, objection });
      else if (row) totals.add(row);
      if (anyway && obstacles.length > 0) warnings.push(`Entry ${id} is sent though ${describeObstacles(obstacles)}.`);
    }
  }
  const effect = 'The running proxy sends each to the host once, and that cannot be undone.';
  return { ...totals.money(), effect, objections, warnings, held };
}

export async function* deliverAll(books: Books, ids: readonly number[], order: DeliveryOrder): AsyncGenerator<Result> {
  checkJustification(order);
  const { actor, reason, anyway, dryRun } = order;
  const signature = { by: actor.by ?? actor.user, reason: reason.trim() };
  for await (const steps of stepsOf(books, ids, anyway)) {
    const rows = steps.flatMap(({ row, objection }) => (objection === undefined && row) || []);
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
  await requireDeliveringProxy(books);
  const asked = new Set(given);
  const isAsked = (other: Candidate): boolean => asked.has(other.id) && objectionToDelivery(other) === undefined;
  const assumptions = { ...(await assumptionsOf(books)), isAsked };
  // Oldest first, so that no reversal is on its way before its sale has been asked for.
  for (const ids = [...asked].sort((one, other) => one - other); ids.length > 0;) {
    const some = ids.splice(0, ASKED_AT_ONCE);
    const rows = await books.search.byIds(some);
    const outlookOf = await outlooksOf(books.store.kept, rows, assumptions);
    yield some.map((id) => {
      const row = rows.find((each) => each.id === id);
      const objection = objectionToDelivery(row);
      const obstacles = row && objection === undefined ? outlookOf(row).obstacles : [];
      const isHeld = obstacles.length > 0 && !anyway;
      return {
        id,
        row,
        obstacles,
        objection: isHeld ? `is held back, since ${describeObstacles(obstacles)}` : objection,
      };
    });
  }
}

/** A request that lay in the store would send money at a time that nobody chose. */
async function requireDeliveringProxy({ store, clock }: Books): Promise<void> {
  const heartbeat = await store.kept.heartbeat();
  if (!isRecent(heartbeat, store, clock))
    throw new InputError(
      'no proxy is running on this store with delivery set to manual or auto, so nothing can be sent',
    );
  if (heartbeat?.observes) throw new InputError('the proxy is in observe mode, which delivers nothing');
}
