// A host that answers authorisations at once and advices late, and keeps books: node slow-host.js PORT ADVICE_MS
// SIGUSR2 takes it down, and brings it back. It goes down in good order, answering what it has.
import { createServer } from 'node:net';
import { readMessages } from './driver.js';
import { responseTo } from './messages.js';

const [port, adviceMs] = process.argv.slice(2).map(Number);
const bookings = new Map();
const http = (body) =>
  `HTTP/1.1 200 OK\r\n${server.listening ? '' : 'Connection: close\r\n'}Content-Length: ${body.length}\r\n\r\n${body}`;

const server = createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {});
  readMessages(socket, false, (request) => {
    if (request.includes('/books ')) {
      const twice = [...bookings.values()].filter((count) => count > 1).length;
      return socket.write(http(JSON.stringify({ booked: bookings.size, twice })));
    }
    const { id, isAdvice, body } = responseTo(request);
    if (!isAdvice) return socket.write(http(body));
    bookings.set(id, (bookings.get(id) ?? 0) + 1);
    setTimeout(() => socket.write(http(body)), adviceMs);
  });
});
const listen = () => server.listen({ port, host: '127.0.0.1', backlog: 4096 });
listen();
process.on('SIGUSR2', () => (server.listening ? server.close() : listen()));
// While it is down, nothing else keeps the process and its books alive.
setInterval(() => {}, 60_000);
