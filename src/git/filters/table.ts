import { appendFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readText, writeAtomic } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { Session } from "../../core/session.ts";
import { shellQuote } from "../../core/text.ts";
import { blobIdOf } from "../../guest/filter/blob-id.ts";
import { plainFile, storedFile, storedFolder } from "../../guest/filter/table.ts";
import { diffTrees, type Edit, editTree, idOf, isRegular, modeOf } from "../changes.ts";
import type { GitConfig } from "../config.ts";
import { configText, historyOf, hostViewOf } from "../layout.ts";
import type { ObjectReader } from "../object-reader.ts";
import { hashNameOf } from "../objects.ts";
import { quoted, rawOf } from "../raw.ts";
import { gitLines, lines } from "../run.ts";
import type { ObjectStore, Scratch } from "../scratch.ts";

/** The host's side of the table in which a session's git looks filtered files up: see guest/filter/table.ts. */

const TABLE = "filtered";
/** The host view and the sandbox's repository each include a file of this name. */
export const FILTER_CONFIG = "filters.config";

const tableOf = (session: Session) => historyOf(session, TABLE);

export const hasFilters = (session: Session): boolean => existsSync(tableOf(session));
export const isKnownStored = (session: Session, id: string): boolean =>
  existsSync(plainFile(tableOf(session), id));
export const isKnownPlain = (session: Session, id: string): boolean =>
  existsSync(storedFolder(tableOf(session), id));

/** An empty file for each stored blob and path that the table has. A file that has moved needs a new entry. */
const markOf = (session: Session, storedId: string, path: string) =>
  storedFile(join(session.run, "smudged"), storedId, path);
export const isSmudged = (session: Session, storedId: string, path: string): boolean =>
  existsSync(markOf(session, storedId, path));

function appendOnce(file: string, text: string): void {
  if (!readText(file)?.includes(text)) appendFileSync(file, text);
}

/** Has the host view and the sandbox's git use the table wherever attributes name one of these filters. */
export function useTableFor(session: Session, config: GitConfig, names: string[], likeId: string): void {
  if (names.length === 0) return;
  mkdirSync(tableOf(session), { recursive: true });
  const { gitDir } = hostViewOf(session);
  const commands = {
    [join(gitDir, FILTER_CONFIG)]: `"$OMH_NODE" "$OMH_FILTER" ${shellQuote(tableOf(session))}`,
    [historyOf(session, FILTER_CONFIG)]:
      `env -u NODE_OPTIONS ${GUEST.node} ${GUEST.bin}/filter.mjs ${GUEST.history}/${TABLE}`,
  };
  for (const name of names) {
    for (const [file, command] of Object.entries(commands)) {
      const process = `${command} ${hashNameOf(likeId)}`;
      appendOnce(
        file,
        configText({ [`filter.${name}.process`]: process, [`filter.${name}.required`]: "true" }),
      );
    }
    // git-crypt names its diff driver after its filter, and git hands a driver the plain file.
    if (name !== "lfs")
      appendOnce(historyOf(session, FILTER_CONFIG), configText({ [`diff.${name}.textconv`]: "cat" }));
  }
  const personal = lines(
    config.personalFiles("attributes").flatMap((file) => readText(file)?.match(/^.*filter.*$/gm) ?? []),
  );
  if (personal === "") return;
  writeFileSync(historyOf(session, "attributes"), personal);
  appendOnce(
    historyOf(session, FILTER_CONFIG),
    configText({ "core.attributesFile": `${GUEST.history}/attributes` }),
  );
  writeFileSync(join(gitDir, "info/attributes"), `${personal}* !diff\n`);
}

function moveInto(from: string | Buffer, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  renameSync(from, to);
}

/** Copies a blob into a new file of the scratch folder. */
export async function blobToFile(scratch: Scratch, reader: ObjectReader, id: string): Promise<string> {
  const file = scratch.path();
  writeFileSync(file, "");
  await reader.stream(id, "blob", (chunk) => appendFileSync(file, chunk));
  return file;
}

/** Adds a file to the table. `plain` is moved there, and `reader` must have the stored blob. */
export async function addToTable(
  scratch: Scratch,
  reader: ObjectReader,
  { path, storedId, plain }: { path: string; storedId: string; plain: string | Buffer },
): Promise<void> {
  const table = tableOf(scratch.session);
  const plainId = await blobIdOf(plain, hashNameOf(storedId));
  moveInto(await blobToFile(scratch, reader, storedId), storedFile(table, plainId, path));
  moveInto(plain, plainFile(table, storedId));
  writeAtomic(markOf(scratch.session, storedId, path), "");
}

/** For those of these files that the table knows, their plain entries. The blobs are written to `store`. */
export async function plainEdits(
  { session }: Scratch,
  store: ObjectStore,
  files: readonly Edit[],
): Promise<Edit[]> {
  const known = files.flatMap(({ path, after }) =>
    isRegular(after) && isKnownStored(session, idOf(after)) ? { path, entry: after } : [],
  );
  if (known.length === 0) return [];
  const input = lines(known.map(({ entry }) => quoted(rawOf(plainFile(tableOf(session), idOf(entry))))));
  const ids = await gitLines(store, ["hash-object", "-w", "--no-filters", "--stdin-paths"], { input });
  return known.map(({ path, entry }, at) => ({ path, after: `${modeOf(entry)} ${ids[at]}` }));
}

/** Two trees, with each filtered file in which they differ in its plain form. */
export async function inPlainText(
  scratch: Scratch,
  store: ObjectStore,
  from: string,
  to: string,
): Promise<string[]> {
  if (!hasFilters(scratch.session)) return [from, to];
  const changes = await diffTrees(store, from, to);
  const before = changes.map(({ path, before }) => ({ path, after: before }));
  return [
    await editTree(scratch, store, from, await plainEdits(scratch, store, before)),
    await editTree(scratch, store, to, await plainEdits(scratch, store, changes)),
  ];
}
