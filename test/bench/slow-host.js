// A host that answers authorisations at once and advices late, and keeps books: node slow-host.js PORT ADVICE_MS [HABITS]
// HABITS is JSON: `tls` has its files, and with `closes` it ends each connection after one response.
// SIGUSR2 takes it down, and brings it back. It goes down in good order, answering what it has.
import { createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { readMessages, tlsOptionsOf } from './driver.js';
import { responseTo } from './messages.js';

const port = Number(process.argv[2]);
let adviceMs = Number(process.argv[3]);
const { tls, closes } = JSON.parse(process.argv[4] ?? '{}');
const bookings = new Map();
const http = (body) =>
  `HTTP/1.1 200 OK\r\n${server.listening && !closes ? '' : 'Connection: close\r\n'}Content-Length: ${body.length}\r\n\r\n${body}`;

const options = { noDelay: true, ...(tls && { ...tlsOptionsOf(tls), requestCert: tls.requestCert ?? true }) };
const server = (tls ? createTlsServer : createServer)(options, (socket) => {
  const reply = (body) => socket[closes ? 'end' : 'write'](http(body));
  socket.on('error', () => {});
  readMessages(socket, false, (request) => {
    if (request.includes('/stall ')) adviceMs = 600_000;
    if (request.includes('/books ') || request.includes('/stall ')) {
      const twice = [...bookings.values()].filter((count) => count > 1).length;
      return reply(JSON.stringify({ booked: bookings.size, twice }));
    }
    const { id, isAdvice, body } = responseTo(request);
    if (!isAdvice) return reply(body);
    bookings.set(id, (bookings.get(id) ?? 0) + 1);
    setTimeout(() => reply(body), adviceMs);
  });
});
const listen = () => server.listen({ port, host: '127.0.0.1', backlog: 4096 });
listen();
process.on('SIGUSR2', () => (server.listening ? server.close() : listen()));
// While it is down, nothing else keeps the process and its books alive.
setInterval(() => {}, 60_000);
