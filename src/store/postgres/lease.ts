import { randomUUID } from 'node:crypto';
import { RepeatingTask, systemClock } from '../../runtime/clock.ts';
import { StoreFault } from '../faults.ts';
import type { Connection } from './connection.ts';

const MAX_RENEWAL_INTERVAL_MS = 1000;

export const KEY_IS_MISSING = 'the store is written under a key that is missing from the key file; add it';

/** A replica that has missed three renewals counts as silent for an hour, since it may still be turning advices away. */
const RENEW = `SELECT renew($1, $2, $3, $4, $5) AS "keysFit", EXISTS (
  SELECT FROM replicas WHERE id <> $1 AND leased_until - clock_timestamp()
    BETWEEN interval '-1 hour' AND CAST($6 AS float8) * interval '1 millisecond'
) AS "seesSilentReplica"`;

/** A replica's sign of life, on real time (R2). A command never takes it, and so can claim nothing. */
export class Lease {
  readonly replica = randomUUID();
  /** Of this replica's store keys, newest first. */
  fingerprints: string[] | undefined;
  epoch = 0;
  /** The number of this replica's last commit that the database confirmed. One that lacks it has gone back (S5). */
  lastCommit = 0;
  sawSilentReplicaAtMs = -Infinity;
  private confirmedEpoch = 0;
  private heldUntilMs = -Infinity;
  private readonly renewals = new RepeatingTask(systemClock, async () => {
    await this.renew().catch(() => undefined);
    return this.renewalMs;
  });

  constructor(
    private readonly connection: Connection,
    private readonly leaseMs: number,
  ) {}

  /** Whether this is a replica whose tries may count as abandoned by now. */
  get hasLapsed(): boolean {
    return this.fingerprints !== undefined && systemClock.monotonicMs() >= this.heldUntilMs;
  }

  async take(fingerprints: string[]): Promise<void> {
    const earlier = this.fingerprints;
    this.fingerprints = fingerprints;
    try {
      if (!(await this.renew())) throw new StoreFault('key', KEY_IS_MISSING);
    } catch (error) {
      this.fingerprints = earlier ?? fingerprints;
      throw error;
    }
    this.renewals.runIn(this.renewalMs);
  }

  /** A commit that was reported as failed may still be running on the server, or on its way there. */
  disownCommits(): void {
    this.epoch += 1;
  }

  /** Once this resolves, each disowned commit is either visible or will never be made. */
  async confirm(): Promise<void> {
    if (this.hasLapsed || (this.fingerprints && this.confirmedEpoch < this.epoch)) await this.renew();
  }

  /** Lets the others take over at once, and know that it has ended. If the database cannot be told, the lease runs out instead. */
  async release(): Promise<void> {
    // A renewal that is under way is ahead of this on the connection.
    void this.renewals.stop();
    if (this.fingerprints)
      await this.connection
        .query("UPDATE replicas SET leased_until = clock_timestamp() - interval '1 day' WHERE id = $1", [this.replica])
        .catch(() => undefined);
    await this.connection.close();
  }

  private get renewalMs(): number {
    return Math.min(this.leaseMs / 4, MAX_RENEWAL_INTERVAL_MS);
  }

  private async renew(): Promise<boolean> {
    const { replica, epoch, fingerprints, leaseMs, lastCommit } = this;
    const askedAt = systemClock.monotonicMs();
    const { keysFit, seesSilentReplica } = await this.connection.row<Record<'keysFit' | 'seesSilentReplica', boolean>>(
      RENEW,
      [replica, epoch, fingerprints, leaseMs, lastCommit, leaseMs - 3 * this.renewalMs],
    );
    if (seesSilentReplica) this.sawSilentReplicaAtMs = askedAt;
    this.confirmedEpoch = epoch;
    this.heldUntilMs = askedAt + leaseMs;
    return keysFit;
  }
}
