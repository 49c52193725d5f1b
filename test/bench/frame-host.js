// A host that does as little as it can, over frames: node frame-host.js PORT
import { createServer } from 'node:net';
import { frame } from '#src/transport/frames/framing';
import { readMessages } from './driver.js';
import { responseTo } from './messages.js';

createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {});
  readMessages(socket, true, (request) => socket.write(frame(Buffer.from(responseTo(request).body))));
}).listen({ port: Number(process.argv[2]), host: '127.0.0.1', backlog: 4096 });
