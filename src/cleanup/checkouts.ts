import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { listNames } from "../core/files.ts";
import type { Repo } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { LABEL, type Labels } from "../engine/labels.ts";
import { findRepo } from "../git/repo.ts";
import { isCheckoutKey, keysIn, registeredCheckout, unplacedCheckout } from "../home/checkouts.ts";
import { CHECKOUT_PLACES, inHome } from "../home/layout.ts";

/** A checkout that this home holds something for. Only `gone` is proof that it will not be back. */
export interface Checkout {
  repo: Repo;
  state: "live" | "gone" | "unattributed" | "unreadable";
  reason: string;
}

/** Format 1 registered only a checkout that had a session, and kept the path of any other with its settings. */
function rootInFormat1(key: string): string | undefined {
  const stores = jsonStore<{ root?: string }>(1);
  return (stores.read(inHome.trust(`${key}.json`)) ?? stores.read(inHome.initialised(`${key}.json`)))?.root;
}

/** A label says where a checkout was when the container was made, which is all that is left if the registry is lost. */
function lastKnownRoot(key: string, labelled: Labels[]): string | undefined {
  const label = labelled.find((labels) => labels[LABEL.repo] === key)?.[LABEL.checkout];
  return registeredCheckout(key)?.root ?? label ?? rootInFormat1(key);
}

/** The checkout, if it has only been given another name in the same folder. */
function renamedTo(root: string, key: string): Repo | undefined {
  const parent = dirname(root);
  const siblings = listNames(parent).map((name) => join(parent, name));
  const found = siblings
    .filter((folder) => existsSync(join(folder, ".git/worktrees")))
    .map((folder) => findRepo(folder));
  return found.find((repo) => repo.key === key);
}

function locate(key: string, labelled: Labels[]): Checkout {
  const root = lastKnownRoot(key, labelled);
  if (!root)
    return { repo: unplacedCheckout(key), state: "unattributed", reason: "nothing says whose it is" };
  const repo = { key, root, commonDir: join(root, ".git") };
  if (!lstatSync(root, { throwIfNoEntry: false })) {
    const renamed = renamedTo(root, key);
    if (renamed) return { repo: renamed, state: "live", reason: `${root} is now ${renamed.root}` };
    if (existsSync(dirname(root))) return { repo, state: "gone", reason: `${root} is gone` };
    return { repo, state: "unattributed", reason: `${dirname(root)} is missing, and may only be unmounted` };
  }
  const found = existsSync(repo.commonDir) ? findRepo(root) : undefined;
  if (found?.key === key) return { repo: found, state: "live", reason: root };
  return { repo, state: "unattributed", reason: `${root} is there, but is no longer this checkout` };
}

/** `labelled` are the labels of what the engine holds for this home. */
export function knownCheckouts(labelled: Labels[]): Checkout[] {
  const withState = new Set([
    ...CHECKOUT_PLACES.filter((place) => place !== "checkouts").flatMap(keysIn),
    ...labelled.map((labels) => labels[LABEL.repo] ?? "").filter(isCheckoutKey),
  ]);
  const checkouts = [...new Set([...withState, ...keysIn("checkouts")])].sort().map((key): Checkout => {
    try {
      return locate(key, labelled);
    } catch (error) {
      return { repo: unplacedCheckout(key), state: "unreadable", reason: messageOf(error) };
    }
  });
  // One that has been pruned stays in the registry for its jobs' sake, and has nothing left to judge.
  const hasJobs = existsSync(inHome.jobDatabase());
  return checkouts.filter(({ repo, state }) => state === "live" || !hasJobs || withState.has(repo.key));
}
