import { systemUser } from '../runtime/system-user.ts';

export interface Actor {
  /** The signed-in or system user. */
  user: string;
  /** Whom they say that they are, or act for. */
  by?: string | undefined;
}

export { systemUser };

/** Anyone can set `SUDO_USER`, so it counts only as a claim. */
export function commandActor(by?: string): Actor {
  return { user: systemUser(), by: by?.trim() || process.env.SUDO_USER };
}
