/** Neither the store nor the host has a say in this: without either, a proxy still has work to do. */
export type Phase = 'starting' | 'ready' | 'draining' | 'drained';

/** Tells `drain` which process to signal, as `PID@HOSTNAME`. */
export const PROCESS_HEADER = 'nexo-once-process';
