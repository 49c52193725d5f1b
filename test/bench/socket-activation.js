import { setTimeout as sleep } from 'node:timers/promises';
import { post } from '#src/simulator/client';
import { freePort } from '../rig/port.js';
import { BIN, MEASURED_CORE, folder, start } from './rig.js';

/** As systemd does: the sockets stay open, and each process starts when the one before has ended. */
const SERVICE = 'trap "exit" TERM; while :; do (export LISTEN_PID=$BASHPID; exec "$@") & wait $!; done';

export async function onInheritedSockets(upstream) {
  const [listen, admin] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const places = ['--listen', `http://${listen}`, '--admin', admin, '--data-dir', folder()];
  const serve = [process.execPath, BIN, 'serve', '--upstream', upstream, ...places];
  const activator = ['systemd-socket-activate', '-l', listen, '-l', admin, 'bash', '-c', SERVICE, '-', ...serve];
  const service = await start(MEASURED_CORE, Number(listen.split(':')[1]), activator, { SYSTEMD_LOG_LEVEL: 'err' });
  const adminUrl = `http://${admin}`;
  const pid = async () =>
    parseInt((await post(`${adminUrl}/readyz`, '', { method: 'GET' })).headers['nexo-once-process']);
  return {
    ...service,
    adminUrl,
    async restart() {
      const old = await pid();
      process.kill(old, 'SIGTERM');
      while ((await pid().catch(() => old)) === old) await sleep(20);
    },
    async stop() {
      const last = await pid();
      await service.stop();
      process.kill(last, 'SIGTERM');
    },
  };
}
