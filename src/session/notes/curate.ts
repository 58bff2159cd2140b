import { OmhError } from "../../core/errors.ts";
import { withLock } from "../../core/lock.ts";
import type { Repo } from "../../core/session.ts";
import { printable } from "../../core/text.ts";
import { secretsOfRepo } from "../../git/secrets/secrets.ts";
import { serverTokens } from "../../harness/server-tokens.ts";
import { listFiles, pathOf, removeFile, writeFile } from "../../memory/files.ts";
import { requireKey, slugOf } from "../../memory/key.ts";
import { linksOf } from "../../memory/note.ts";
import { Notebook, nameOf, type Place, type StoredNote } from "../../memory/notebook.ts";
import { type LayerName, layersOf } from "../../memory/places.ts";
import { type Freshness, freshnessOf } from "../../memory/trigger.ts";
import { passedFromHost } from "../../profile/host-env.ts";
import { loadProfile } from "../../profile/profile.ts";
import { sessionsOf } from "../records.ts";
import { copyTeamNotes, presentIn } from "./stage.ts";

/** What only a person does with notes. */

export const openNotebook = (repo: Repo): Notebook => new Notebook(layersOf(repo)).refresh();

const LIST_THEM = "To list the notes: omh memory";

export async function freshnessOfAll(
  repo: Repo,
  notes: StoredNote[],
): Promise<{ note: StoredNote; freshness: Freshness }[]> {
  const present = presentIn(repo);
  const checked = [];
  for (const note of notes) checked.push({ note, freshness: await freshnessOf(note.trigger, present) });
  return checked;
}

function localNote({ notes, faults }: Notebook, key: string): StoredNote {
  const [note, twin] = notes.filter((one) => one.layer === "local" && one.key === key);
  if (note && !twin) return note;
  const broken = faults.find(({ layer, file }) => layer === "local" && file === `${key}.md`);
  if (!twin && !broken) throw new OmhError(`there is no local note ${key}`, { remedy: LIST_THEM });
  const fault = broken
    ? `${nameOf(broken)} is no valid note: ${broken.fault}`
    : `two local notes have the key ${key}`;
  throw new OmhError(fault, { remedy: "Nothing was promoted. To see what to mend: omh memory lint" });
}

function requirePromotable(repo: Repo, notebook: Notebook, chosen: StoredNote[]): void {
  const { team, local } = notebook.layers;
  const keysIn = (layer: LayerName) =>
    new Set(notebook.notes.flatMap((note) => (note.layer === layer ? note.key : [])));
  const [teamKeys, localKeys, teamFiles] = [keysIn("team"), keysIn("local"), listFiles(team).files];
  const profile = loadProfile(repo);
  const secrets = secretsOfRepo(repo, sessionsOf(repo), profile.settings, {
    ...passedFromHost(profile, process.env),
    ...serverTokens(profile),
  });
  const refuse = (fault: string, next: string) =>
    new OmhError(secrets.redact(fault), { remedy: secrets.redact(`Nothing was promoted. ${next}`) });
  for (const note of chosen) {
    const { key } = note;
    const secret = secrets.foundIn(note.text);
    if (secret) throw refuse(`${key} holds ${secret.what}`, `Take it out of ${pathOf(local, note.file)}`);
    // The key is made from the text, so it can keep a secret, in lower case, that was since taken out of that.
    const inKey = [...secrets.origins].find(
      ([text]) => text.length >= 12 && key.includes(slugOf(text)) && slugOf(text).length >= 12,
    );
    if (inKey) throw refuse(`a note's key holds ${inKey[1].what}`, "Give the note another `key`.");
    if (teamKeys.has(key) || teamFiles.includes(`${key}.md`)) {
      throw refuse(
        `the team already has a note ${key}`,
        `To replace it, first: omh memory rm --layer team ${key}`,
      );
    }
    const behind = linksOf(note).filter(
      (link) => localKeys.has(link) && !teamKeys.has(link) && !chosen.some((one) => one.key === link),
    );
    if (behind.length > 0) {
      const all = [...chosen.map((one) => one.key), ...behind].join(" ");
      throw refuse(
        `${key} links to ${behind.join(", ")}, which the team would not have`,
        `To take all: omh memory promote ${all}`,
      );
    }
  }
}

/** All of them or none. The local files go last, so an interruption loses no note. */
export function promote(
  repo: Repo,
  keys: string[],
  dryRun: boolean,
): Promise<{ key: string; path: string }[]> {
  const work = async () => {
    const notebook = openNotebook(repo);
    const { team, local } = notebook.layers;
    const chosen = [...new Set(keys)].map((key) => localNote(notebook, requireKey(key)));
    requirePromotable(repo, notebook, chosen);
    const promoted = chosen.map(({ key }) => ({ key, path: pathOf(team, `${key}.md`) }));
    if (dryRun) return promoted;
    const written: string[] = [];
    try {
      for (const { key, text } of chosen) {
        if (!writeFile(team, `${key}.md`, printable(text.replace(/\r\n?/g, "\n")))) {
          throw new OmhError(`${pathOf(team, `${key}.md`)} is in the way`, {
            remedy: "Nothing was promoted. Move it aside.",
          });
        }
        written.push(`${key}.md`);
      }
    } catch (error) {
      for (const file of written) removeFile(team, file);
      throw error;
    }
    copyTeamNotes(repo);
    for (const { file } of chosen) removeFile(local, file);
    return promoted;
  };
  return dryRun ? work() : withLock(`notes-${repo.key}`, work);
}

export interface Removal extends Place {
  /** The notes that link to it, which stay as they are. */
  linkedFrom: string[];
}

/** `name` is a key, or a file as lint names it, which is the only name that a broken note has. */
export function removeNote(repo: Repo, name: string, layer: LayerName | undefined, dryRun: boolean): Removal {
  const { notes, faults, layers } = openNotebook(repo);
  const all = [...notes, ...faults].filter(
    (one) => !one.file.endsWith("/") && (!layer || one.layer === layer),
  );
  const byFile = all.filter((one) => nameOf(one) === name);
  const keyOf = (one: (typeof all)[number]) => ("key" in one ? one.key : one.file.replace(/\.md$/, ""));
  const matches = byFile.length > 0 ? byFile : all.filter((one) => keyOf(one) === name);
  const [found, other] = matches;
  if (!found)
    throw new OmhError(`there is no ${layer ? `${layer} ` : ""}note ${name}`, { remedy: LIST_THEM });
  if (other) {
    throw new OmhError(`${matches.length} notes have the key ${name}`, {
      remedy: `Name one of their files instead: ${matches.map(nameOf).join(", ")}`,
    });
  }
  if (!dryRun) removeFile(layers[found.layer], found.file);
  if (!dryRun && found.layer === "team") copyTeamNotes(repo);
  const linking = notes.filter((note) => note !== found && linksOf(note).includes(keyOf(found)));
  return { layer: found.layer, file: found.file, linkedFrom: linking.map(({ key }) => key) };
}
