// undici's client without its fetch, cache and WebSocket code, which would cost a sidecar 5 MB and 50 ms.
declare module 'undici/lib/dispatcher/client.js' {
  import { Client } from 'undici';
  export default Client;
}
