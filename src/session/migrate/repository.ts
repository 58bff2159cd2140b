import type { Session } from "../../core/session.ts";
import { filesUnder, kindAt, readUntrusted } from "../../core/untrusted.ts";
import { idOf, indexLines } from "../../git/changes.ts";
import { ancestry, readCommits, treeOf } from "../../git/commits.ts";
import { branchRef, configText, WORK_DIR } from "../../git/layout.ts";
import { rawOf, textOf, underAny } from "../../git/raw.ts";
import { git } from "../../git/run.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import { not, typesOf } from "../../git/transfer.ts";
import { readGiven } from "../../workspace/history/given.ts";
import { giveMissing } from "../../workspace/history/share.ts";
import { type Shape, usersSettings } from "../../workspace/repositories.ts";
import { readStaging } from "../../workspace/sandbox-repo/index-file.ts";
import { readHead, readOperation } from "../../workspace/sandbox-repo/refs.ts";
import type { Update, Write } from "../../workspace/sandbox-repo/update.ts";
import { entriesAt } from "../../workspace/submodules.ts";
import type { OldLedger } from "./format-1.ts";
import { type Translation, type Translator, translate } from "./translate.ts";

/** The changes that move a format 1 sandbox's refs, reflogs and index to the user's history. No file of the worktree changes. */

const ID = /\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b/g;

/** Every file in which git there names a commit, raw. */
function filesWithIds({ sandboxRepo }: Session): Map<string, string> {
  const folders = ["refs", "logs", "worktrees"].filter((folder) => kindAt(sandboxRepo, folder) === "folder");
  const paths = ["HEAD", "packed-refs", ...folders.flatMap((folder) => filesUnder(sandboxRepo, folder))];
  const texts = paths
    .filter((path) => !/^worktrees\/[^/]+\/(index|sharedindex\.\w+|modules\/.*)$|\.lock$/.test(path))
    .map(textOf);
  return new Map(texts.map((path) => [path, readUntrusted(sandboxRepo, path)?.toString("latin1") ?? ""]));
}

/** The conflicts of the last sync that no commit has resolved. */
async function openConflicts(reader: ObjectStore, old: OldLedger, head: string) {
  const conflicts = old.owed.length > 0 ? (old.conflicts ?? []) : [];
  const committed = await entriesAt(
    reader,
    head,
    conflicts.map(({ path }) => path),
  );
  return conflicts.filter(({ path, own }) => committed.get(path) === own);
}

/** The last whole landing, if the branch has that and what syncs brought, and nothing else. The sandbox then carries on from the branch. */
function handoverOf(old: OldLedger, branch: string, reached: Set<string>): string | undefined {
  const [handover, ...later] = old.handovers ?? [];
  const isOwnAlone = old.hasLanded && branch === old.tip.commit && old.foreign.length === 0;
  const isWhole =
    later.every((id) => old.markers.includes(id)) &&
    (old.syncs ?? []).every(({ marker }) => reached.has(marker));
  return isOwnAlone && isWhole && handover && reached.has(handover) ? handover : undefined;
}

async function retag(
  store: ObjectStore,
  tags: string[],
  replace: (text: string) => string,
): Promise<[string, string][]> {
  const made: [string, string][] = [];
  for (const id of tags) {
    const input = `${replace(await git(store, ["cat-file", "tag", id]))}\n`;
    made.push([id, await git(store, ["hash-object", "-t", "tag", "-w", "--stdin"], { input })]);
  }
  return made;
}

function rewritten(
  session: Session,
  files: Map<string, string>,
  exact: Map<string, string>,
  final: Map<string, string>,
): Write[] {
  const [before, after] = [`refs/heads/${session.id}-scratch`, branchRef(session)];
  const writes = [...files].flatMap(([path, text]): Write[] => {
    const ids = path.startsWith("refs/omh/") ? exact : final;
    // Git trusts a header that calls the refs sorted, which the renamed one would not be.
    const content = text
      .replace(/^# pack-refs.*\n/, "")
      .replace(ID, (id) => ids.get(id) ?? id)
      .replaceAll(before, after);
    if (path.endsWith(before))
      return [
        [path.replace(before, after), content],
        [path, null],
      ];
    return content === text ? [] : [[path, content]];
  });
  // The old branch goes last, so that HEAD names a commit whenever omh is killed.
  const rank = ([path, content]: Write) =>
    content === null ? 2 : Number(path.endsWith("HEAD") || path === "packed-refs");
  return writes.sort((one, other) => rank(one) - rank(other));
}

export async function moveRepository(
  scratch: Scratch,
  store: ObjectStore,
  old: OldLedger,
  { start, branch, shape }: { start: string; branch: string; shape: Shape },
): Promise<Omit<Update, "ledger">> {
  const { session } = scratch;
  const reader = scratch.besideUsers(store);
  const head = readHead(session);
  const files = filesWithIds(session);
  const { tips, names } = readGiven(session);
  const types = await typesOf(store, [
    ...new Set([...files.values()].flatMap((text) => text.match(ID) ?? [])),
  ]);
  const given = new Set(Object.values(names));
  const ofType = (wanted: string) =>
    [...types].flatMap(([id, type]) => (type === wanted && !given.has(id) ? id : []));
  const commits = await readCommits(store, [
    head.commit,
    ...ofType("commit"),
    ...ofType("tag"),
    ...not([old.seed.commit, ...tips]),
  ]);
  const reached = ancestry(commits, [head.commit]);

  const open =
    !readOperation(session) && old.owed.every(({ marker }) => reached.has(marker))
      ? await openConflicts(reader, old, head.commit)
      : [];
  const isUnfinished = (marker: string) => open.length > 0 && old.owed.some((sync) => sync.marker === marker);
  const merged = (old.syncs ?? []).filter(
    ({ marker, to }) => tips.includes(to.commit) && !isUnfinished(marker),
  );
  const translator: Translator = { scratch, store, reader, old, commits, merged };
  const rootAt = async (from: string, id: string): Promise<Translation> =>
    new Map([[from, { id, tree: await treeOf(store, id) }]]);
  const exact = await translate(translator, await rootAt(old.seed.commit, start));
  const handover = handoverOf(old, branch, reached);
  const final = new Map([
    ...exact,
    ...(handover ? await translate(translator, await rootAt(handover, branch), exact) : []),
  ]);

  const idsOf = (translation: Translation) => new Map([...translation].map(([from, { id }]) => [from, id]));
  const ids = idsOf(final);
  for (const [from, to] of await retag(store, ofType("tag"), (text) =>
    text.replace(ID, (id) => ids.get(id) ?? id),
  ))
    ids.set(from, to);
  const writes = rewritten(session, files, idsOf(exact), ids);
  const top = final.get(head.commit) ?? { id: head.commit, tree: await treeOf(store, head.commit) };
  const staging = await readStaging(scratch, store, head.commit);
  const isInSubmodule = underAny(old.submodules);
  const staged = staging.staged.filter(({ path }) => !isInSubmodule(path));

  // The sync becomes the unfinished merge that it really is.
  const unmerged = open.filter(({ path }) => !staged.some((change) => change.path === path));
  const sides = unmerged.flatMap(({ path, base, own, theirs }) =>
    [base, own, theirs].flatMap((entry, at) => (entry ? { path, entry, stage: at + 1 } : [])),
  );
  const present = await typesOf(
    reader,
    sides.map(({ entry }) => idOf(entry)),
  );
  await giveMissing(scratch, [...(await typesOf(scratch.store(), [...present.keys()])).keys()]);
  const stages = sides
    .filter(({ entry }) => present.has(idOf(entry)))
    .map(({ path, entry, stage }) => `${entry} ${stage}\t${path}`);
  const sync = open.length > 0 ? old.owed.at(-1) : undefined;
  const to = [top.id];
  if (sync && tips.includes(sync.to.commit)) {
    const before =
      sync.marker === head.commit ? commits.find(({ id }) => id === head.commit)?.parents[0] : undefined;
    const own = (before && final.get(before)?.id) || top.id;
    to.push(own);
    const ref =
      head.ref === `refs/heads/${session.id}-scratch` ? branchRef(session) : (head.ref ?? `${WORK_DIR}/HEAD`);
    const state = {
      ORIG_HEAD: own,
      MERGE_MSG: rawOf(`Merge ${sync.name} into ${session.branch}`),
      MERGE_HEAD: sync.to.commit,
    };
    writes.push(
      [ref, `${own}\n`],
      ...Object.entries(state).map(([name, text]): Write => [`${WORK_DIR}/${name}`, `${text}\n`]),
    );
  }

  const config = readUntrusted(session.sandboxRepo, "config")?.toString("latin1") ?? "";
  writes.push(["config", `${config.trimEnd()}\n${rawOf(configText(usersSettings(shape)))}`]);
  if (shape.sparse !== undefined) writes.push([`${WORK_DIR}/info/sparse-checkout`, rawOf(shape.sparse)]);
  const conflicts = [...staging.unmerged, ...unmerged.map(({ path }) => path)];
  const edits = [...staged, ...conflicts.map((path) => ({ path, after: undefined }))];
  const entries = [...indexLines(edits, top.tree), ...staging.stages, ...stages];
  return {
    from: head.commit,
    to,
    writes,
    index: { tree: top.tree, entries, conflicts, flags: staging.flags },
  };
}
