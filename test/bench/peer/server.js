// The peer: the fastest proxy with durable records that can be put together from published parts.
// It does less than nexo-once does: no duplicate check, no limit, no encryption.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Idempotency } from '@node-idempotency/core';
import { RedisStorageAdapter } from '@node-idempotency/storage-adapter-redis';
import { XMLParser } from 'fast-xml-parser';
import Fastify from 'fastify';
import { Pool } from 'undici';

const [port, upstream, redisUrl, certFile, keyFile] = process.argv.slice(2);
const storage = new RedisStorageAdapter({ url: redisUrl });
await storage.connect();
const idempotency = new Idempotency(storage, { cacheTTLMS: 48 * 3_600_000 });
const parser = new XMLParser({ removeNSPrefix: true, parseTagValue: false });
const host = new Pool(upstream);

async function forward({ url, headers, body }) {
  const sent = {
    'content-type': headers['content-type'],
    'x-exchange': headers['x-exchange'],
    'x-kind': headers['x-kind'],
  };
  const response = await host.request({ method: 'POST', path: url, headers: sent, body });
  return response.body.text();
}

const app = Fastify(certFile ? { https: { cert: readFileSync(certFile), key: readFileSync(keyFile) } } : {});
app.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));
app.post('/*', async (request, reply) => {
  reply.type('application/xml');
  const advice = parser.parse(request.body).Document?.AccptrCmpltnAdvc;
  if (!advice) return forward(request);

  const { InitgPty, MsgFctn, XchgId, ReTrnsmssnCntr } = advice.Hdr;
  const key = hash('sha256', JSON.stringify([InitgPty.Id, MsgFctn, XchgId, advice.CmpltnAdvc]));
  const lookUp = { method: 'POST', path: '/', headers: { 'idempotency-key': key } };
  const held = await idempotency.onRequest(lookUp);
  if (held) {
    const fresh = `<ReTrnsmssnCntr>${ReTrnsmssnCntr}</ReTrnsmssnCntr><CreDtTm>${new Date().toISOString()}`;
    return held.body.replace(/<CreDtTm>[^<]*/, fresh);
  }
  const body = await forward(request);
  await idempotency.onResponse(lookUp, { body });
  return body;
});
await app.listen({ host: '127.0.0.1', port: Number(port) });
