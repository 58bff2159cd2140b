import { lstatSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { listNames } from "../core/files.ts";
import { pidExists } from "../core/processes.ts";
import { plural } from "../core/text.ts";
import { inHome, LAYOUT, omhHome, type Place } from "../home/layout.ts";
import { isHeld } from "../home/lock.ts";
import { trashed, trashedAt } from "../home/trash.ts";
import { guestDirectory } from "../sandbox/stage.ts";
import { type Finding, filesFinding, removable } from "./finding.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });
const olderThan = (ms: number) => (path: string) => Date.now() - (statOf(path)?.mtimeMs ?? Date.now()) > ms;
const entriesOf = (folder: string) =>
  statOf(folder)?.isDirectory() ? listNames(folder).map((name) => join(folder, name)) : [];

/** Only in folders that omh alone writes: a user's or an agent's file may have any name. */
function abandonedDrafts(): string[] {
  const perCheckout = [inHome.records(), inHome.sandboxRepos(), inHome.keys()].flatMap(entriesOf);
  const folders = [
    omhHome(),
    inHome.guestPrograms(),
    inHome.checkouts(),
    inHome.trust(),
    inHome.initialised(),
    inHome.temporary(),
    ...perCheckout,
  ];
  return folders.flatMap(entriesOf).filter((path) => {
    const writer = /\.(\d+)\.tmp$/.exec(path)?.[1];
    return writer !== undefined && !pidExists(Number(writer));
  });
}

/** A suspended holder sends no heartbeat, so age alone proves nothing. */
const abandonedLocks = (): string[] =>
  entriesOf(inHome.locks())
    .filter(olderThan(DAY_MS))
    .filter((path) => !statOf(path)?.isDirectory() || !isHeld(path));

function abandonedBuilds(): string[] {
  const names = listNames(tmpdir()).filter((name) => /^omh-(build|prune)-\w{6}$/.test(name));
  const paths = names.map((name) => join(tmpdir(), name));
  return paths.filter((path) => statOf(path)?.uid === process.getuid?.()).filter(olderThan(DAY_MS));
}

function unusedGuests(mounted: string[]): string[] {
  // An engine in a virtual machine may put a prefix before a host path.
  const isMounted = (path: string) =>
    mounted.some((source) => source.endsWith(`/${LAYOUT.guestPrograms}/${basename(path)}`));
  return entriesOf(inHome.guestPrograms())
    .filter((path) => /^[0-9a-f]{12}$/.test(basename(path)) && path !== guestDirectory() && !isMounted(path))
    .filter(olderThan(HOUR_MS));
}

interface Kind {
  noun: string;
  reason: string;
  /** `mounted` is undefined when not every sandbox could be seen. */
  find(mounted: string[] | undefined): string[];
  /** Which of those go without anybody asking. */
  isRoutine?(path: string): boolean;
}

const KILLED = "left by an omh that was killed";
const always = () => true;
const oldIn = (place: Place, ms: number) => () => entriesOf(inHome[place]()).filter(olderThan(ms));

/** Every kind of file that outlives its use and belongs to no session or checkout. */
const KINDS: Kind[] = [
  {
    noun: "temporary file",
    reason: KILLED,
    find: () => [...abandonedDrafts(), ...abandonedBuilds()],
    // Its writer may be in a container, where its pid means another process.
    isRoutine: olderThan(HOUR_MS),
  },
  {
    noun: "discarded folder",
    reason: "of a session that was removed",
    find: trashed,
    // Another process is probably deleting a newer one.
    isRoutine: (path) => Date.now() - trashedAt(path) > HOUR_MS,
  },
  { noun: "lock", reason: KILLED, find: abandonedLocks },
  { noun: "job log", reason: "over 30 days old", find: oldIn("jobOutput", 30 * DAY_MS), isRoutine: always },
  { noun: "log", reason: "over a week old", find: oldIn("logs", 7 * DAY_MS) },
  { noun: "start-up cache", reason: "over a week old", find: oldIn("bytecode", 7 * DAY_MS) },
  {
    noun: "set of sandbox programs",
    reason: "from an earlier omh, and mounted nowhere",
    find: (mounted) => (mounted ? unusedGuests(mounted) : []),
  },
];

export const routineLeftovers = (): string[] =>
  KINDS.flatMap(({ find, isRoutine }) => (isRoutine ? find(undefined).filter(isRoutine) : []));

export function leftoverFindings(mounted: string[] | undefined): Promise<Finding[]> {
  const findings = KINDS.flatMap(({ noun, reason, find }) => {
    const paths = find(mounted);
    const name = plural(paths.length, noun, noun.replace(/( of|$)/, "s$1"));
    return paths.length > 0 ? filesFinding(name, paths, removable(reason)) : [];
  });
  return Promise.all(findings);
}
