import type { Tree } from "../../core/tree.ts";
import { isWord, pick, timeOf } from "./tokens.ts";

/** How a login is renewed, by `run` or else at `url`. `token`, `expires` and the keys of `save` are dotted paths. */
export interface Refresh {
  /** A script in which the harness renews the login itself. */
  run?: string | undefined;
  url?: string | undefined;
  /** The token file that it is for, if not all. */
  file?: string | undefined;
  /** The keys that lead to the login, in a file that holds several. The paths start there. */
  entry?: string[];
  /** How long before its end it is due, if not as usual. */
  aheadMs?: number;
  form: boolean;
  body: Record<string, string>;
  /** The Authorization header of a client that has a secret. */
  authorization?: string;
  token: string;
  expires: string;
  /** The path of a token's whole life in seconds, for a harness that refreshes half way through it. */
  lifetime?: string | undefined;
  /** What goes where: a field of the reply, `expires_at` in milliseconds, `expires_at_seconds` or `now`. */
  save: Record<string, string>;
}

/** `isFinal` where the provider refused the refresh token, so that asking again is of no use. */
export class RefreshFailed extends Error {
  constructor(
    message: string,
    readonly isFinal: boolean,
  ) {
    super(message);
  }
}

/** Well before the five minutes at which the harnesses refresh by themselves. */
const AHEAD_MS = 20 * 60_000;
const SHARE_AHEAD = 0.6;

/** For a token that may live only minutes, and would otherwise always be due. */
export const aheadFor = (lifeMs: number): number => Math.min(AHEAD_MS, lifeMs * SHARE_AHEAD);

export const keysTo = ({ entry = [] }: Refresh, path: string): string[] => [...entry, ...path.split(".")];
export const tokenKeys = (refresh: Refresh): string[] => keysTo(refresh, refresh.token);

export function endOf(refresh: Refresh, file: Tree): number | undefined {
  return timeOf(pick(file, keysTo(refresh, refresh.expires)));
}

export function isDue(refresh: Refresh, file: Tree): boolean {
  const { lifetime, aheadMs = AHEAD_MS } = refresh;
  const left = (endOf(refresh, file) ?? Number.POSITIVE_INFINITY) - Date.now();
  const ahead = (lifetime && Number(pick(file, keysTo(refresh, lifetime))) * 1000 * SHARE_AHEAD) || aheadMs;
  return isWord(pick(file, tokenKeys(refresh))) && left < ahead;
}
