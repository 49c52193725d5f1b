import type { SecureContext } from 'node:tls';
import type { Settings } from '../config/schema.ts';
import type { Context } from '../protocols/protocol.ts';
import type { Ledger } from '../pipeline/recorder.ts';
import type { Protocol } from '../transport/wire.ts';
import type { NexoContext } from '../protocols/nexo/context.ts';
import { NexoProtocol } from '../protocols/nexo/protocol.ts';
import { StatusInquirer } from '../protocols/nexo/status.ts';
import { NoteFile } from '../store/note-file.ts';
import { Dialer } from '../transport/dialer.ts';
import type { LiveSettings } from './live-settings.ts';
import { upstreamOver } from './transports.ts';

/** A protocol with its settings, and what it does as the proxy runs. */
export interface Wiring {
  protocol: Protocol;
  onStoreOpen(ledger: Ledger): void;
  reload?(live: LiveSettings): void;
  stop?(): void;
}

export function wireProtocol(settings: Settings, live: LiveSettings, shared: Context): Wiring | Promise<Wiring> {
  return settings.protocol === 'nexo' ? wireNexo(settings, live, shared) : wireQospay(settings, shared);
}

function wireNexo(
  { dataDir, statusUrl, nothingToReverse, upstream, upstreamTls }: Settings,
  live: LiveSettings,
  shared: Context,
): Wiring {
  const context: NexoContext = {
    ...shared,
    macKeys: live.macKeys,
    policyFor: live.policyFor,
    nothingToReverse,
    status: undefined,
  };
  const lookUp =
    statusUrl &&
    new Dialer(statusUrl.origin, statusUrl.origin.hostname === upstream?.hostname ? upstreamTls.serverName : undefined);
  const showLookUp = (certificates: SecureContext | undefined): void =>
    certificates && lookUp?.useCertificates(certificates);
  showLookUp(live.upstreamTls);
  const protocol = new NexoProtocol(context, new NoteFile(dataDir));
  return {
    protocol,
    onStoreOpen(ledger) {
      protocol.useLedger(ledger);
      if (!lookUp) return;
      const route = { ...shared, upstream: upstreamOver(lookUp, () => undefined, shared.monitor) };
      context.status = new StatusInquirer(statusUrl, route, ledger, shared.monitor);
    },
    reload({ macKeys, policyFor, upstreamTls: certificates }) {
      Object.assign(context, { macKeys, policyFor });
      showLookUp(certificates);
    },
    stop: () => context.status?.stop(),
  };
}

async function wireQospay(settings: Settings, shared: Context): Promise<Wiring> {
  const { QospayProtocol } = await import('../protocols/qospay/protocol.ts');
  const context = { ...shared, settings: settings.qospay, random: Math.random };
  return {
    protocol: new QospayProtocol(context),
    onStoreOpen(ledger) {
      context.ledger = ledger;
    },
  };
}
