import { join } from "node:path";
import { jsonStore } from "../../core/store.ts";
import type { Fault } from "../../gateway/guest/grant.ts";
import type { Refresh } from "./refresh.ts";

/** A harness's own login files in base64, by their path in the sandbox. */
export type LoginFiles = Record<string, string>;

/** One way to pay. It has a `key` or `files`, never both. */
export interface Account {
  key?: { variable: string; value: string };
  /** The one address that the key is sent to. A key stored before this was recorded has none. */
  baseUrl?: string;
  files?: LoginFiles;
  /** Whether the user chose to have the login's access tokens in the sandbox. Older logins do not say. */
  inside?: boolean;
  /** By the name of the refresh token. */
  faults?: Record<string, Fault>;
  /** For logins to MCP servers: how to refresh each, by the server's name. */
  servers?: Record<string, Refresh | undefined>;
  /** When the user stored it. A renewal leaves it as it is, so it also tells one login from the next. */
  savedAt: string;
}

export const ACCOUNT_FILE = "account.json";
export const ACCOUNT_LOCK = "account";
export const accountStore = jsonStore<Account>(1, "now");
export const accountIn = (folder: string): Account | undefined =>
  accountStore.read(join(folder, ACCOUNT_FILE));
