import { jsonStore } from "../../core/store.ts";
import { inHome } from "../../home/layout.ts";

/** Something that was carried into a sandbox and must not come out. */
export interface Value {
  /** Its bytes, one in each character. */
  text: string;
  key?: string | undefined;
  /** A path in the checkout, or a variable's name. */
  source: string;
  kind: "file" | "variable";
  /** Any value is kept out of commits. One that is clearly a credential is also masked everywhere. */
  isCredential: boolean;
}

/** What any session of a checkout was ever given. It outlives the sessions, and no sandbox can reach it. */
export interface CheckoutRecord {
  /** The newest first. */
  values: Value[];
  /** The digests of the files and variables that `values` came from. */
  seen: string[];
  /** `scan_ignore`, as the last launch read it. */
  cleared: string[];
  /** The names that the gateway was given for credentials. */
  marks: string[];
  /** The digests of the credentials that were looked for in one commit, and of those that it holds. */
  base?: { commit: string; sought: string[]; held: string[] };
}

const store = jsonStore<CheckoutRecord>(1, "soon");

export const recordsFolder = (): string => inHome.secrets();
const pathOf = (key: string) => inHome.secrets(`${key}.json`);

export const readCheckoutRecord = (key: string): CheckoutRecord | undefined => store.read(pathOf(key));
export const writeCheckoutRecord = (key: string, record: CheckoutRecord): void =>
  store.write(pathOf(key), record);

export function isCleared({ key, source }: Value, cleared: readonly string[]): boolean {
  return cleared.some((entry) => entry === key || `${source}/`.startsWith(`${entry}/`));
}

export function credentialsOf({ values, cleared }: CheckoutRecord): Value[] {
  return values.filter((value) => value.isCredential && !isCleared(value, cleared));
}
