import { lstatSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { listNames } from "../core/files.ts";
import { pidExists } from "../core/processes.ts";
import { plural } from "../core/text.ts";
import { inHome, LAYOUT, omhHome } from "../home/layout.ts";
import { isHeld } from "../home/lock.ts";
import { trashed } from "../home/trash.ts";
import { guestDirectory } from "../sandbox/stage.ts";
import { type Finding, filesFinding, removable } from "./finding.ts";

const HOUR_MS = 3_600_000;
const WEEK_MS = 7 * 24 * HOUR_MS;

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });
const olderThan = (ms: number) => (path: string) => Date.now() - (statOf(path)?.mtimeMs ?? Date.now()) > ms;
const entriesOf = (folder: string) =>
  statOf(folder)?.isDirectory() ? listNames(folder).map((name) => join(folder, name)) : [];

/** Only in folders that omh alone writes: a user's or an agent's file may have any name. */
function abandonedDrafts(): string[] {
  const perCheckout = [inHome.records(), inHome.sandboxRepos(), inHome.keys()].flatMap(entriesOf);
  const folders = [omhHome(), inHome.guestPrograms(), inHome.trust(), inHome.initialised(), ...perCheckout];
  return folders.flatMap(entriesOf).filter((path) => {
    const writer = /\.(\d+)\.tmp$/.exec(path)?.[1];
    return writer !== undefined && !pidExists(Number(writer));
  });
}

/** A suspended holder sends no heartbeat, so age alone proves nothing. */
const abandonedLocks = (): string[] =>
  entriesOf(inHome.locks())
    .filter(olderThan(24 * HOUR_MS))
    .filter((path) => !statOf(path)?.isDirectory() || !isHeld(path));

function abandonedBuilds(): string[] {
  const names = listNames(tmpdir()).filter((name) => /^omh-(build|prune)-\w{6}$/.test(name));
  const paths = names.map((name) => join(tmpdir(), name));
  return paths.filter((path) => statOf(path)?.uid === process.getuid?.()).filter(olderThan(24 * HOUR_MS));
}

function unusedGuests(mounted: string[]): string[] {
  // An engine in a virtual machine may put a prefix before a host path.
  const isMounted = (path: string) =>
    mounted.some((source) => source.endsWith(`/${LAYOUT.guestPrograms}/${basename(path)}`));
  return entriesOf(inHome.guestPrograms())
    .filter((path) => /^[0-9a-f]{12}$/.test(basename(path)) && path !== guestDirectory() && !isMounted(path))
    .filter(olderThan(HOUR_MS));
}

/** What killed or older omhs left in the home. `mounted` is undefined when not every sandbox could be seen. */
export function leftoverFindings(mounted: string[] | undefined): Promise<Finding[]> {
  const groups: [noun: string, reason: string, paths: string[]][] = [
    ["temporary file", "left by an omh that was killed", [...abandonedDrafts(), ...abandonedBuilds()]],
    ["discarded folder", "of a session that was removed", trashed()],
    ["lock", "left by an omh that was killed", abandonedLocks()],
    ["log", "over a week old", entriesOf(inHome.logs()).filter(olderThan(WEEK_MS))],
    ["start-up cache", "over a week old", entriesOf(inHome.bytecode()).filter(olderThan(WEEK_MS))],
    [
      "set of sandbox programs",
      "from an earlier omh, and mounted nowhere",
      mounted ? unusedGuests(mounted) : [],
    ],
  ];
  return Promise.all(
    groups
      .filter(([, , paths]) => paths.length > 0)
      .map(([noun, reason, paths]) =>
        filesFinding(plural(paths.length, noun, noun.replace(/( of|$)/, "s$1")), paths, removable(reason)),
      ),
  );
}
