// A host that does as little as it can, over frames: node frame-host.js PORT
import { createServer } from 'node:net';
import { frame } from '#src/transport/frames/framing';
import { readMessages } from './driver.js';
import { RESPONSE } from './messages.js';

createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {});
  readMessages(socket, true, (request) => {
    const at = request.indexOf('XchgId>') + 'XchgId>'.length;
    const exchangeId = request.toString('latin1', at, request.indexOf('<', at));
    socket.write(frame(Buffer.from(RESPONSE.replaceAll('{id}', exchangeId))));
  });
}).listen({ port: Number(process.argv[2]), host: '127.0.0.1', backlog: 4096 });
