import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { ignored } from "../core/debug.ts";
import { messageOf } from "../core/errors.ts";
import { listNames } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { LABEL, type Labels } from "../engine/labels.ts";
import { findRepo } from "../git/repo.ts";
import { CHECKOUT_PLACES, inHome, type Place } from "../home/layout.ts";
import { sessionsOf } from "../home/sessions.ts";
import { rememberedCheckout } from "../session/checkout-records.ts";
import { readRecord } from "../session/records.ts";

/** A checkout that this home holds something for. Only `gone` is proof that it will not be back. */
export interface Checkout {
  repo: Repo;
  state: "live" | "gone" | "unattributed" | "unreadable";
  reason: string;
}

const KEY = /^[a-z0-9-]+-[0-9a-f]{8}$/;
const unplaced = (key: string): Repo => ({ key, root: "", commonDir: "" });
const keysIn = (folder: Place) =>
  listNames(inHome[folder]())
    .map((name) => name.replace(/\.json$/, ""))
    .filter((name) => KEY.test(name));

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
  return keysIn("records")
    .flatMap((key) => sessionsOf(unplaced(key)))
    .flatMap((session) => {
      const repo = recordedPlace(session);
      return repo ? { ...session, repo } : [];
    });
}

function lastKnownRoot(key: string, labelled: Labels[]): string | undefined {
  const recorded = sessionsOf(unplaced(key)).map((session) => readRecord(session)?.repo.root);
  const stored = (folder: Place) => jsonStore<{ root?: string }>(1).read(inHome[folder](`${key}.json`))?.root;
  const label = labelled.find((labels) => labels[LABEL.repo] === key)?.[LABEL.checkout];
  return rememberedCheckout(key)?.root ?? recorded[0] ?? label ?? stored("trust") ?? stored("initialised");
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
  const keys = [...CHECKOUT_PLACES.flatMap(keysIn), ...labelled.map((labels) => labels[LABEL.repo] ?? "")];
  return [...new Set(keys.filter((key) => KEY.test(key)))].sort().map((key) => {
    try {
      return locate(key, labelled);
    } catch (error) {
      return { repo: unplaced(key), state: "unreadable", reason: messageOf(error) };
    }
  });
}
