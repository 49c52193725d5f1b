import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from './proxy.js';

/** A new certificate authority, made with the openssl command. Its keys are ECDSA's unless `rsaBits` is given. */
export function authority({ rsaBits } = {}) {
  const home = folder();
  let made = 0;
  function make(subject, ...options) {
    const [certFile, keyFile] = ['crt', 'key'].map((ending) => join(home, `${made}.${ending}`));
    made += 1;
    const kind = rsaBits ? [`rsa:${rsaBits}`] : ['ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1'];
    const key = ['-newkey', ...kind, '-nodes', '-keyout', keyFile];
    execFileSync(
      'openssl',
      ['req', '-x509', '-utf8', '-days', '2', '-subj', subject, '-out', certFile, ...key, ...options],
      { stdio: 'pipe' },
    );
    return { certFile, keyFile, cert: readFileSync(certFile), key: readFileSync(keyFile) };
  }
  const root = make(`/CN=Test CA ${Math.random()}`);
  const issue = (subject = '/CN=test', names = 'IP:127.0.0.1') =>
    make(
      subject,
      '-CA',
      root.certFile,
      '-CAkey',
      root.keyFile,
      '-addext',
      `subjectAltName=${names}`,
      '-addext',
      'basicConstraints=CA:FALSE',
    );
  return { caFile: root.certFile, ca: root.cert, issue };
}

export const listenerFlags = (own, trusted) => ({
  'tls.certFile': own.certFile,
  'tls.keyFile': own.keyFile,
  'tls.clientCaFile': trusted?.caFile,
});
export const upstreamFlags = (own, trusted) => ({
  'upstreamTls.certFile': own?.certFile,
  'upstreamTls.keyFile': own?.keyFile,
  'upstreamTls.caFile': trusted.caFile,
});
