import { MAX_REPLY_BYTES, REPLY_BUDGET, Reservation } from '../byte-budget.ts';
import { FrameReader } from './framing.ts';

export const TOO_LARGE = "the host's frame is too large to hold";

/** Collects a host's frames, within the budget for replies. */
export class HostFrameReader {
  private readonly frames = new FrameReader(MAX_REPLY_BYTES);
  private readonly reservation = new Reservation(REPLY_BUDGET);

  /** Gives each frame that is now whole to `onFrame`. False if the next one cannot be held. */
  read(bytes: Buffer, onFrame: (message: Buffer) => void): boolean {
    const { frames } = this;
    frames.push(bytes);
    for (let message = frames.next(); message; message = frames.next()) {
      if (message === 'too_large') return false;
      onFrame(message);
    }
    return this.reservation.resize(frames.buffered);
  }

  release(): void {
    this.reservation.release();
  }
}
