// A host that does as little as it can, over frames or HTTP: node echo-host.js PORT tcp|http
import { createServer } from 'node:net';
import { frame } from '#src/transport/frames/framing';
import { readMessages } from './driver.js';
import { RESPONSE } from './messages.js';

const [port, scheme] = process.argv.slice(2);
createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {});
  readMessages(socket, scheme === 'tcp', (request) => {
    const at = request.indexOf('XchgId>') + 'XchgId>'.length;
    const body = RESPONSE.replaceAll('{id}', request.toString('latin1', at, request.indexOf('<', at)));
    socket.write(
      scheme === 'tcp' ? frame(Buffer.from(body)) : `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
  });
}).listen({ port: Number(port), host: '127.0.0.1', backlog: 4096 });
