import { spawn } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { removeAll } from "../../core/files.ts";
import { lastLines } from "../../core/text.ts";
import { merged, type Tree } from "../../core/tree.ts";
import type { Account } from "./account.ts";
import { Home } from "./home.ts";
import { bytesOf, type KeptLogin, onlyLogins, tokenFile } from "./kept.ts";
import { mirrored } from "./mirror.ts";
import { endOf, keysTo, type Refresh, RefreshFailed, tokenKeys } from "./refresh.ts";
import { dated, isWord, partOf, pick, put, tokenBytes } from "./tokens.ts";

const PATIENCE_MS = 40_000;
const LOOK_MS = 25;
const HOUR_MS = 3_600_000;
const KEPT_OUTPUT = 16_384;
/** Nothing else of the image's environment goes along, since a project's could send the harness elsewhere. */
const INHERITED =
  /^(PATH|LANG|NODE_EXTRA_CA_CERTS|NODE_USE_ENV_PROXY|SSL_CERT_FILE|CURL_CA_BUNDLE)$|_proxy$/i;
/** What harnesses print when the provider has refused a refresh token. */
const REFUSAL =
  /invalid_grant|refresh_token_(reused|expired|invalid)|refresh token (has|was)|refresh failed: 40[01]/i;

/** Runs a script until `isDone`, a refusal, its end or the time limit, and returns the last of what it printed. */
async function runUntil(script: string, home: string, env: object, isDone: () => boolean): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const child = spawn("bash", ["-c", script], {
    ...{ cwd: home, detached: true, stdio: ["ignore", "pipe", "pipe"] },
    env: { ...Object.fromEntries(inherited), ...env, HOME: home },
  });
  let output = "";
  let isOver = false;
  const note = (text: unknown) => {
    output = `${output}${text}`.slice(-KEPT_OUTPUT);
  };
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", note);
  child.on("error", note).on("close", () => {
    isOver = true;
  });
  const deadline = Date.now() + PATIENCE_MS;
  while (!isOver && !isDone() && !REFUSAL.test(output) && Date.now() < deadline) await sleep(LOOK_MS);
  try {
    if (child.pid) process.kill(-child.pid, "SIGKILL");
  } catch {
    // It has ended, and left nothing running.
  }
  return stripVTControlCharacters(output).trim();
}

/**
 * The file with new tokens, which the harness gets for itself, so that omh never passes for its client. It is
 * given a home of its own in which the login has expired, and is stopped once it has saved the next.
 */
export async function refreshedByHarness(
  login: KeptLogin,
  account: Account,
  path: string,
  refresh: Refresh,
): Promise<Tree> {
  const stored = tokenFile(account, path);
  const given = structuredClone(onlyLogins(stored, [refresh.token]));
  const mirror = login.mirror?.file === path ? login.mirror : undefined;
  const [expiry, token] = [keysTo(refresh, refresh.expires), tokenKeys(refresh)];
  // A database takes no tokens that end sooner than its own, so there the script must force the renewal.
  if (!mirror) put(given, expiry, dated(pick(given, expiry), Date.now() - HOUR_MS));
  const isChanged = (found: Tree, keys: string[]) => pick(found, keys) !== pick(given, keys);
  const isRenewed = (found: Tree | undefined): found is Tree =>
    found !== undefined &&
    isWord(pick(found, token)) &&
    (isChanged(found, token) ||
      (isChanged(found, expiry) && (endOf(refresh, found) ?? Infinity) > Date.now()));

  const home = new Home(mkdtempSync(join(tmpdir(), "renewal-")));
  try {
    for (const other of Object.keys(account.files ?? {}))
      if (!login.tokens.includes(other)) home.write(other, bytesOf(account, other));
    home.write(path, tokenBytes(path, given));
    if (mirror) mirrored(mirror, home.root, given);
    const output = await runUntil(refresh.run ?? "", home.root, login.env ?? {}, () =>
      isRenewed(home.tokens(path)),
    );
    const found = mirror ? mirrored(mirror, home.root) : home.tokens(path);
    if (isRenewed(found)) return merged(stored, partOf(found, Object.keys(given)));
    const refusal = output.split("\n").findLast((line) => REFUSAL.test(line));
    // A harness that is refused may only throw the login away.
    const isDropped = !isWord(pick(found, token));
    const reason = refusal ?? (isDropped ? "the provider refused its refresh token" : lastLines(output, 1));
    throw new RefreshFailed(reason || "the harness saved no new token", Boolean(refusal) || isDropped);
  } finally {
    removeAll(home.root);
  }
}
