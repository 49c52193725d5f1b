import { SoleCall } from '../call.ts';
import { Link } from '../link.ts';
import { HostFrameReader, TOO_LARGE, lengthOf, messageOf, noReply, replyOf } from './framing.ts';

/** An HTTP terminal's message to a TCP host. The connection is used for no other, so the reply is its own (H10). */
export class FrameCall extends SoleCall {
  protected readonly link: Link = new Link(this.hosts, this);
  private readonly reader = new HostFrameReader();

  received(bytes: Buffer): void {
    if (!this.reader.read(bytes, (message) => this.take(message))) this.fail(TOO_LARGE);
    if (this.hasEnded) this.release();
  }

  protected write(): void {
    const message = messageOf(this.request);
    const getsNoReply = this.exchange?.role === 'rejection';
    this.link.write(lengthOf(message), { body: message }, (error) => {
      if (getsNoReply && !error) this.replied(noReply());
    });
  }

  protected release(): void {
    this.reader.release();
    this.link.close();
  }

  /** A greeting, a keep-alive or a request of the host's own has nowhere to go. */
  private take(message: Buffer): void {
    if (!this.contacted || message.length === 0) return;
    const reply = replyOf(message, this.hosts.format);
    const answered = this.exchange && reply.parsed.exchange;
    if (answered?.role !== 'request' || answered.kind === this.exchange?.kind) this.replied(reply);
  }
}
