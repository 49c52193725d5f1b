/** Resolves at the first SIGTERM or SIGINT. Later ones are ignored, so that none cuts a drain short. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}

/** Makes the proxy drain and stay up, for a `preStop` hook. */
export const DRAIN_SIGNAL = 'SIGUSR2';
