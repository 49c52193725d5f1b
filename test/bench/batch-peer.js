// Both ends of a batch transfer, each in a process of its own so that neither delays the authorisations' sender.
// node batch-peer.js host SCHEME PORT, or node batch-peer.js terminal URL FILE
import { readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { post } from '#src/simulator/client';
import { frame } from '#src/transport/frames/framing';
import { batchResponse } from '../rig/sales.js';

const [role, ...args] = process.argv.slice(2);
const response = Buffer.from(batchResponse([{ code: 'APPR' }]));

function answerFrame(socket) {
  let left;
  socket.on('error', () => {});
  socket.on('data', (bytes) => {
    left = (left ?? bytes.readUInt32BE() + 4) - bytes.length;
    if (left === 0) socket.write(frame(response));
  });
}

if (role === 'terminal') console.log((await post(args[0], readFileSync(args[1]))).code);
else {
  const answerHttp = (request, reply) => request.resume().on('end', () => reply.end(response));
  (args[0] === 'tcp' ? createServer(answerFrame) : createHttpServer(answerHttp)).listen(Number(args[1]), '127.0.0.1');
}
