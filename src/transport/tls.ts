import { X509Certificate, createPrivateKey, hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { type SecureContext, type TLSSocket, type TlsOptions, createSecureContext } from 'node:tls';
import { causeOf } from '../runtime/cause.ts';

interface TlsFiles {
  certFile?: string | undefined;
  keyFile?: string | undefined;
}

export interface CertificateExpiry {
  /** Such as `tls.certFile`. */
  setting: string;
  expiresAtMs: number;
}

export type WithExpiries<Tls> = Tls & { expiries: CertificateExpiry[] };

/** `digest` is of its files, and so shows whether a reload has changed them. */
export type ClientTls = WithExpiries<{ context: SecureContext; digest: string }>;

/** Throws, with the setting's name, unless the files can be used. */
export function serverTls(files: TlsFiles & { clientCaFile?: string | undefined }): WithExpiries<TlsOptions> {
  const { material, expiries } = load('tls', files, files.clientCaFile);
  const requestCert = material.ca !== undefined;
  return { ...material, requestCert, rejectUnauthorized: true, expiries };
}

export function clientTls(files: TlsFiles & { caFile?: string | undefined }): ClientTls {
  const { material, context, expiries } = load('upstreamTls', files, files.caFile);
  return { context, digest: hash('sha256', JSON.stringify(material)), expiries };
}

function load(
  name: string,
  { certFile, keyFile }: TlsFiles,
  caFile: string | undefined,
): { material: TlsOptions; context: SecureContext; expiries: CertificateExpiry[] } {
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
    const expiries = [
      ...expiryIn(material.cert, `${name}.certFile`, Math.min),
      ...expiryIn(material.ca, name === 'tls' ? 'tls.clientCaFile' : `${name}.caFile`, Math.max),
    ];
    return { material, context: createSecureContext(material), expiries };
  } catch (error) {
    throw new Error(`${name}: expected PEM certificates and a matching key (${causeOf(error)})`);
  }
}

/** A chain lasts as long as its first certificate to expire, and a bundle of authorities as long as its last. */
function expiryIn(pem: string | undefined, setting: string, pick: typeof Math.min): CertificateExpiry[] {
  const dates = pem
    ?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)
    ?.map((one) => Date.parse(new X509Certificate(one).validTo));
  return dates ? [{ setting, expiresAtMs: pick(...dates) }] : [];
}

/** The verified client's subject, as `X-Forwarded-Client-Cert` gives it: `Subject="CN=…,O=…"` (H9). */
export function clientCertificateOf(socket: TLSSocket): string | undefined {
  if (!socket.authorized) return undefined;
  // Node escapes as RFC 4514 does, but lists the parts in the certificate's order and leaves non-ASCII as it is.
  const name = socket.getPeerX509Certificate()?.subject?.split('\n').reverse().join(',');
  const ascii = name?.replace(/[^ -~]+/g, (text) =>
    Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '\\$&'),
  );
  return ascii && `Subject="${ascii.replaceAll('\\"', '\\22')}"`;
}
