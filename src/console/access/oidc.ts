import * as client from 'openid-client';
import { ConfigError, readNamedFile } from '../../config/load.ts';
import type { Settings } from '../../config/schema.ts';
import { causeOf } from '../../runtime/cause.ts';
import { isLoopback } from './address.ts';
import type { User } from './sessions.ts';

const TIMEOUT_SECONDS = 10;

type Claims = Record<string, unknown>;

/** What ties the provider's answer to the browser that asked. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

/** Signs people in by the authorisation code flow, with PKCE. */
export class OpenIdProvider {
  private readonly clientId: string;
  private readonly authentication: client.ClientAuth;

  constructor(
    private readonly issuer: URL,
    private readonly settings: Settings['console']['oidc'],
  ) {
    const { clientId, clientSecretFile } = settings;
    if (clientId === undefined) throw new ConfigError('console.oidc.clientId: needed with console.oidc.issuer');
    if (issuer.protocol !== 'https:' && !isLoopback(issuer))
      throw new ConfigError('console.oidc.issuer: expected an https URL, unless the provider is on loopback');
    this.clientId = clientId;
    this.authentication = clientSecretFile ? client.ClientSecretBasic(readSecret(clientSecretFile)) : client.None();
  }

  async begin(redirectUrl: URL): Promise<{ location: URL; challenge: Challenge }> {
    const challenge = {
      state: client.randomState(),
      nonce: client.randomNonce(),
      verifier: client.randomPKCECodeVerifier(),
    };
    const configuration = await this.discover();
    // Some providers give groups only under a scope of that name, and others refuse a scope that they do not know.
    const offered = configuration.serverMetadata().scopes_supported ?? [];
    const groupScopes = offered.filter((scope) => scope === 'groups' || scope === this.settings.groupsClaim);
    const location = client.buildAuthorizationUrl(configuration, {
      redirect_uri: redirectUrl.href,
      scope: ['openid', 'profile', 'email', ...groupScopes].join(' '),
      state: challenge.state,
      nonce: challenge.nonce,
      code_challenge: await client.calculatePKCECodeChallenge(challenge.verifier),
      code_challenge_method: 'S256',
    });
    return { location, challenge };
  }

  async finish(returnedTo: URL, { state, nonce, verifier }: Challenge): Promise<User> {
    const configuration = await this.discover();
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await client.authorizationCodeGrant(configuration, returnedTo, checks);
    let claims: Claims = { ...tokens.claims() };
    // Some providers put the name and groups in the ID token, and others give them only when asked.
    if ((!claims.name || this.groupsIn(claims).length === 0) && configuration.serverMetadata().userinfo_endpoint)
      claims = { ...(await client.fetchUserInfo(configuration, tokens.access_token, String(claims.sub))), ...claims };
    const { resolverGroup } = this.settings;
    return {
      name: nameIn(claims),
      mayChange: resolverGroup !== undefined && this.groupsIn(claims).includes(resolverGroup),
    };
  }

  /** At each sign-in, so that the console starts while the provider is down, and follows its changes. */
  private discover(): Promise<client.Configuration> {
    return client.discovery(this.issuer, this.clientId, undefined, this.authentication, {
      timeout: TIMEOUT_SECONDS,
      execute: this.issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [],
    });
  }

  /** The claim's name may hold dots, or be a path such as `realm_access.roles`. */
  private groupsIn(claims: Claims): unknown[] {
    const { groupsClaim } = this.settings;
    const step = (node: unknown, name: string): unknown => (node as Claims | undefined)?.[name];
    return [claims[groupsClaim] ?? groupsClaim.split('.').reduce(step, claims) ?? []].flat();
  }
}

/** People can often choose their own display name, so the account stands beside it. */
function nameIn({ name, email, email_verified: isVerified, preferred_username: username, sub }: Claims): string {
  const isText = (claim: unknown): claim is string => typeof claim === 'string' && claim !== '';
  const account = [isVerified === false ? undefined : email, username].find(isText) ?? String(sub);
  return isText(name) && name !== account ? `${name} (${account})` : account;
}

function readSecret(file: string): string {
  const secret = readNamedFile('console.oidc.clientSecretFile', file).trim();
  if (secret === '') throw new ConfigError('console.oidc.clientSecretFile: the file is empty');
  return secret;
}

/** In the provider's own word where it gave one, such as `access_denied`. It holds no token. */
export function failureOf(error: unknown): string {
  if (error instanceof client.AuthorizationResponseError || error instanceof client.ResponseBodyError)
    return error.error;
  return causeOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
}
