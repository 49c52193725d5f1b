import { X509Certificate, createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket, type TlsOptions, createSecureContext } from 'node:tls';
import { causeOf } from '../runtime/cause.ts';

const HANDSHAKE_TIMEOUT_MS = 30_000;

interface TlsFiles {
  certFile?: string | undefined;
  keyFile?: string | undefined;
}

/** Throws, with the setting's name, unless the files can be used. */
export function serverTls(files: TlsFiles & { clientCaFile?: string | undefined }): TlsOptions {
  const { material } = load('tls', files, files.clientCaFile);
  return {
    ...material,
    requestCert: material.ca !== undefined,
    rejectUnauthorized: true,
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
  };
}

export function clientTls(files: TlsFiles & { caFile?: string | undefined }): SecureContext {
  return load('upstreamTls', files, files.caFile).context;
}

function load(
  name: string,
  { certFile, keyFile }: TlsFiles,
  caFile: string | undefined,
): { material: TlsOptions; context: SecureContext } {
  const read = (path: string | undefined): string | undefined => {
    try {
      return path && readFileSync(path, 'utf8').trim();
    } catch (error) {
      throw new Error(`${name}: ${path} cannot be read (${causeOf(error)})`);
    }
  };
  const material = { cert: read(certFile), key: read(keyFile), ca: read(caFile), minVersion: 'TLSv1.2' } as const;
  try {
    // Node passes over an empty file, or a CA that is not PEM, in silence.
    const certificates = [material.cert, material.ca].flatMap((pem) =>
      pem === undefined ? [] : [new X509Certificate(pem)],
    );
    if (material.cert !== undefined && !certificates[0]?.checkPrivateKey(createPrivateKey(material.key ?? '')))
      throw new Error("the key is not the certificate's");
    return { material, context: createSecureContext(material) };
  } catch (error) {
    throw new Error(`${name}: expected PEM certificates and a matching key (${causeOf(error)})`);
  }
}

const subjects = new WeakMap<Socket, string | undefined>();

/** The verified client's subject, as `X-Forwarded-Client-Cert` gives it: `Subject="CN=…,O=…"` (H9). */
export function clientCertificateOf(socket: Socket): string | undefined {
  if (!(socket instanceof TLSSocket) || !socket.authorized) return undefined;
  if (!subjects.has(socket)) {
    // Node escapes as RFC 4514 does, but lists the parts in the certificate's order and leaves non-ASCII as it is.
    const name = socket.getPeerX509Certificate()?.subject?.split('\n').reverse().join(',');
    const ascii = name?.replace(/[^ -~]+/g, (text) =>
      Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '\\$&'),
    );
    subjects.set(socket, ascii && `Subject="${ascii.replaceAll('\\"', '\\22')}"`);
  }
  return subjects.get(socket);
}
