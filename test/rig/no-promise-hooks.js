// tap follows every promise, to know which test an uncaught error came from. That slows a busy test by a third.
// With this module imported first it does not, and such an error fails the file.
import hooks from 'node:async_hooks';
import { syncBuiltinESMExports } from 'node:module';

hooks.createHook = () => ({ enable() {}, disable() {} });
syncBuiltinESMExports();

const { default: t } = await import('tap');
process.on('uncaughtException', (error) => {
  process.exitCode = 1;
  t.threw(error);
});
