import type { Tree } from "../core/tree.ts";
import type { Adapter } from "../harness/adapter.ts";
import type { Account, LoginFiles } from "./guest/account.ts";
import { belowHome } from "./guest/home.ts";
import { hasToken, parseTokens, partOf, tokenBytes } from "./guest/tokens.ts";

export type Secret = Pick<Account, "key" | "baseUrl" | "files" | "inside">;

/** Reads a file by its path below a home. */
export type HomeReader = (path: string) => Buffer | undefined;

/** The login in a token file, if it holds a token. */
export function tokensAt(read: HomeReader, path: string, only: readonly string[]): Tree | undefined {
  const bytes = read(belowHome(path));
  const tree = partOf((bytes && parseTokens(path, bytes)) ?? {}, only);
  return hasToken(tree) ? tree : undefined;
}

export const encoded = (path: string, tree: Tree): string => tokenBytes(path, tree).toString("base64");

/** The adapter's `creds` that are neither token files nor folders. */
export function companionFiles({ creds, token }: Adapter, read: HomeReader): LoginFiles {
  const paths = creds.filter((path) => !path.endsWith("/") && !token.includes(path));
  return Object.fromEntries(
    paths.flatMap((path) => {
      const bytes = read(belowHome(path));
      return bytes?.length ? [[path, bytes.toString("base64")]] : [];
    }),
  );
}

/** What a home holds of a login, after `filter`. A plain key comes back as one, and so stays out of sandboxes. */
export function loginIn(
  adapter: Adapter,
  read: HomeReader,
  filter = (tree: Tree) => tree,
): Secret | undefined {
  const variables = adapter.providers.flatMap(({ keys }) => keys);
  const files: LoginFiles = {};
  for (const path of adapter.token) {
    const tree = filter(tokensAt(read, path, adapter.auth.only) ?? {});
    const variable = variables.find((name) => tree[name] && typeof tree[name] === "string");
    if (variable && !hasToken({ ...tree, [variable]: "" }))
      return { key: { variable, value: `${tree[variable]}` } };
    if (hasToken(tree)) files[path] = encoded(path, tree);
  }
  return Object.keys(files).length > 0
    ? { files: { ...companionFiles(adapter, read), ...files } }
    : undefined;
}

/** Records the user's choice with a login. A key is always outside. */
export const placed = (secret: Secret, inside: boolean): Secret =>
  secret.files ? { ...secret, inside } : secret;
