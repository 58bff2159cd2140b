import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { ignored } from "../core/debug.ts";
import { messageOf } from "../core/errors.ts";
import { listNames } from "../core/files.ts";
import { inHome } from "../core/paths.ts";
import { isSessionId, type Repo, type Session, sessionOf } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { LABEL, type Labels } from "../engine/labels.ts";
import { findRepo } from "../git/repo.ts";
import { rememberedCheckout } from "../session/checkout-records.ts";
import { readRecord, sessionsOf } from "../session/records.ts";

/** A checkout that this home holds something for. Only `gone` is proof that it will not be back. */
export interface Checkout {
  repo: Repo;
  state: "live" | "gone" | "unattributed" | "unreadable";
  reason: string;
}

export const SESSION_FOLDERS = ["sessions", "worktrees", "shadow", "run"];
/** Each has an entry `<key>` or `<key>.json` for a checkout. */
export const CHECKOUT_FOLDERS = [
  ...SESSION_FOLDERS,
  "checkouts",
  "gateway",
  "graphs",
  "history",
  "seats",
  "keys",
  "notes",
  "secrets",
  "trust",
  "init",
];

const KEY = /^[a-z0-9-]+-[0-9a-f]{8}$/;
const unplaced = (key: string): Repo => ({ key, root: "", commonDir: "" });
const keysIn = (folder: string) =>
  listNames(inHome(folder))
    .map((name) => name.replace(/\.json$/, ""))
    .filter((name) => KEY.test(name));

/** Every id that the home holds anything for, with a record or not. */
export function sessionsWithTraces(repo: Repo): Session[] {
  const names = SESSION_FOLDERS.flatMap((folder) => listNames(inHome(folder, repo.key)));
  const ids = new Set(names.map((name) => name.replace(/\.(json|git)$/, "")).filter(isSessionId));
  return [...ids].sort().map((id) => sessionOf(repo, id));
}

function recordedPlace(session: Session): Repo | undefined {
  try {
    return readRecord(session)?.repo;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** The sessions of all checkouts whose records can be read. */
export function recordedSessions(): Session[] {
  return keysIn("sessions")
    .flatMap((key) => sessionsOf(unplaced(key)))
    .flatMap((session) => {
      const repo = recordedPlace(session);
      return repo ? sessionOf(repo, session.id) : [];
    });
}

function lastKnownRoot(key: string, labelled: Labels[]): string | undefined {
  const recorded = sessionsOf(unplaced(key)).map((session) => readRecord(session)?.repo.root);
  const stored = (folder: string) =>
    jsonStore<{ root?: string }>(1).read(inHome(folder, `${key}.json`))?.root;
  const label = labelled.find((labels) => labels[LABEL.repo] === key)?.[LABEL.checkout];
  return rememberedCheckout(key)?.root ?? recorded[0] ?? label ?? stored("trust") ?? stored("init");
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
  if (!root) return { repo: unplaced(key), state: "unattributed", reason: "nothing says whose it is" };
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
  const keys = [...CHECKOUT_FOLDERS.flatMap(keysIn), ...labelled.map((labels) => labels[LABEL.repo] ?? "")];
  return [...new Set(keys.filter((key) => KEY.test(key)))].sort().map((key) => {
    try {
      return locate(key, labelled);
    } catch (error) {
      return { repo: unplaced(key), state: "unreadable", reason: messageOf(error) };
    }
  });
}
