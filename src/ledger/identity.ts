/** The keyed hashes of one thing, under the newest store key first. */
export type Keys = readonly [string, ...string[]];

/** The host's response as it is kept for replays. */
export interface HeldResponse {
  /** One line of what the protocol needs besides the content, such as its type. */
  label: string;
  content: Buffer;
}

/** What only the holder of both a message and the store key can derive (S3). */
export interface Identity {
  readonly keys: Keys;
  /** The same message's, under the store keys as they are now. */
  renewed(): Identity;
  /** Encrypts for an entry stored under `key`. */
  seal(key: string | null, response: HeldResponse): Buffer;
  unseal(key: string | null, sealed: Buffer): HeldResponse;
  /** The duplicate mark of one transmission of this match. */
  markKeys(fingerprint: string, time: string | undefined): Keys;
}

export interface Keyring {
  /** `match` is from `matchOf`, and `time` is a date and time inside its text. That keeps messages of one moment together on disk. */
  identify(match: string, time: string | undefined): Identity;
  markKeys(copy: string, time: string | undefined): Keys;
  /** Those of the store keys, newest first. */
  readonly fingerprints: readonly string[];
  /** For a kept advice, which the store key alone opens (K1). Gives the fingerprint of that key too. */
  sealAdvice(plain: Buffer): { storeKey: string; sealed: Buffer };
  /** Undefined if that key is gone, or the bytes are damaged. */
  unsealAdvice(storeKey: string, sealed: Buffer): Buffer | undefined;
}
