// A host that answers authorisations at once and advices late, and keeps books: node slow-host.js PORT ADVICE_MS
import { createServer } from 'node:net';
import { readMessages } from './driver.js';
import { responseTo } from './messages.js';

const [port, adviceMs] = process.argv.slice(2).map(Number);
const bookings = new Map();
const http = (body) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`;

createServer({ noDelay: true }, (socket) => {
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
}).listen({ port, host: '127.0.0.1', backlog: 4096 });
