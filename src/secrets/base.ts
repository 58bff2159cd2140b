import { digest } from "../core/digest.ts";
import { diffTrees, type Entry, idOf, isGitlink, listFiles } from "../git/changes.ts";
import { rawOf } from "../git/raw.ts";
import { type GitLocation, gitSays, startGit } from "../git/run.ts";
import { Finder } from "./masking/finder.ts";
import type { CheckoutRecord } from "./masking/record.ts";

type Search = NonNullable<CheckoutRecord["base"]>;
type File = [path: string, entry: Entry];

/** The digests of the texts that some files, or their paths, hold. */
async function heldIn(place: GitLocation, files: File[], texts: string[]): Promise<Set<string>> {
  const [held, present] = [new Set<string>(), files.filter(([, entry]) => entry && !isGitlink(entry))];
  if (texts.length === 0 || present.length === 0) return held;
  const finder = new Finder(new Map(texts.map((text) => [rawOf(text), digest(text)])));
  const search = (bytes: Buffer) => finder.search(bytes, (id) => held.add(id));
  const overlap = texts.reduce((longest, text) => Math.max(longest, Buffer.byteLength(text)), 0);
  search(Buffer.from(present.map(([path]) => path).join("\n"), "latin1"));
  // One stream for all of them. A blob that a partial clone lacks is one more line of it, and so holds nothing.
  const input = [...new Set(present.map(([, entry = ""]) => `${idOf(entry)}\n`))].join("");
  const { child, done } = startGit(place, ["cat-file", "--buffer", "--batch=%(objecttype)"], { input });
  let tail = Buffer.alloc(0);
  for await (const chunk of child.stdout) {
    const bytes = Buffer.concat([tail, chunk]);
    search(bytes);
    tail = bytes.subarray(-overlap);
  }
  await done;
  return held;
}

/**
 * Which of some texts a commit holds as it is stored, so not in a file that a filter encrypts. With the
 * result of an earlier search, it reads only the files that have changed since, where that settles it.
 */
export async function searchCommit(
  place: GitLocation,
  commit: string,
  texts: string[],
  last?: Search,
): Promise<Search> {
  if (texts.length === 0) return { commit, sought: [], held: [] };
  const isUsable =
    last && (last.commit === commit || (await gitSays(place, ["cat-file", "-e", last.commit])));
  const [sought, wasHeld] = [new Set(isUsable ? last.sought : []), new Set(last?.held)];
  const known = texts.filter((text) => sought.has(digest(text)));
  const changes = last && known.length > 0 ? await diffTrees(place, last.commit, commit) : [];
  const side = (which: "before" | "after") => changes.map((change): File => [change.path, change[which]]);
  const [added, removed] = await Promise.all([
    heldIn(place, side("after"), known),
    heldIn(
      place,
      side("before"),
      known.filter((text) => wasHeld.has(digest(text))),
    ),
  ]);
  const isDecided = (id: string) => sought.has(id) && (added.has(id) || !removed.has(id));
  const open = texts.filter((text) => !isDecided(digest(text)));
  const found = await heldIn(place, open.length > 0 ? [...(await listFiles(place, commit))] : [], open);
  const ids = texts.map((text) => digest(text));
  const isHeld = (id: string) => (isDecided(id) ? added.has(id) || wasHeld.has(id) : found.has(id));
  return { commit, sought: ids, held: ids.filter(isHeld) };
}
