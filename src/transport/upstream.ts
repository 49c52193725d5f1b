import type { HostCall, Sender } from './call.ts';
import { FrameCall } from './frames/call.ts';
import type { Hosts } from './hosts/hosts.ts';
import { HttpCall } from './http/call.ts';
import type { Call, Outbound, PreparedCall, Upstream } from './wire.ts';

const THE_PROXY: Sender = { isWaiting: true };

/** For a message that is shown to the rules, so that an advice is listed, but is not to be sent. */
export function refusing(cause: string): Upstream {
  const delivery = Promise.resolve({ kind: 'unsent', cause } as const);
  const nothing = (): void => undefined;
  const call = {
    delivery,
    ready: Promise.resolve(false),
    contacted: false,
    isQueued: false,
    send: nothing,
    end: nothing,
  };
  return { send: () => call, prepare: () => call, prepareIfConnected: () => undefined };
}

/** Sends one sender's messages to the hosts, each on a connection to itself. */
export class HostUpstream implements Upstream {
  constructor(
    readonly hosts: Hosts,
    private readonly sender = THE_PROXY,
  ) {}

  send(request: Outbound): Call {
    const call = this.callFor(request);
    call.send();
    return call;
  }

  prepare(request: Outbound): PreparedCall {
    return this.callFor(request).prepare();
  }

  prepareIfConnected(request: Outbound): PreparedCall | undefined {
    if (!this.hosts.next([])?.hasFreeConnection) return undefined;
    const call = new HttpCall(this.hosts, request, this.sender);
    return call.mayShare ? call.prepare() : undefined;
  }

  close(): void {
    this.hosts.close();
  }

  private callFor(request: Outbound): HostCall {
    const { hosts, sender } = this;
    return hosts.usesFrames ? new FrameCall(hosts, request, sender) : new HttpCall(hosts, request, sender);
  }
}
