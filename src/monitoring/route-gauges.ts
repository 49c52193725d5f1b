import type { Gauge } from 'prom-client';

export interface RouteState {
  /** Where it listens. */
  url: string;
  terminalConnections: number;
  hosts: { url: string; isUp: boolean; connections: number; waiting: number }[];
  certificates: { setting: string; expiresAtMs: number }[];
}

/** Their labels come from the settings. Each is set afresh, so that a host that a reload took away leaves no series. */
export class RouteGauges {
  private readonly gauges: Record<'terminals' | 'up' | 'connections' | 'waiting' | 'expiry', Gauge>;

  constructor(gauge: (name: string, help: string, labelNames: string[]) => Gauge) {
    const byHost = ['route', 'host'];
    this.gauges = {
      terminals: gauge('terminal_connections', "Terminals' open connections.", ['route']),
      up: gauge('host_up', '0 if the last try to connect to the host failed.', byHost),
      connections: gauge('host_connections', 'Open connections to the host, idle ones too.', byHost),
      waiting: gauge('host_queue_length', 'Messages and TCP terminals that wait for a connection to the host.', byHost),
      expiry: gauge('certificate_expiry_timestamp_seconds', 'When the certificate expires.', ['route', 'setting']),
    };
  }

  set(routes: RouteState[]): void {
    const { terminals, up, connections, waiting, expiry } = this.gauges;
    for (const gauge of Object.values(this.gauges)) gauge.reset();
    for (const { url: route, terminalConnections, hosts, certificates } of routes) {
      terminals.set({ route }, terminalConnections);
      for (const state of hosts) {
        // Without its path and query, which could hold a secret.
        const { protocol, host } = new URL(state.url);
        const labels = { route, host: `${protocol}//${host}` };
        up.set(labels, Number(state.isUp));
        connections.set(labels, state.connections);
        waiting.set(labels, state.waiting);
      }
      for (const { setting, expiresAtMs } of certificates) expiry.set({ route, setting }, expiresAtMs / 1000);
    }
  }
}
