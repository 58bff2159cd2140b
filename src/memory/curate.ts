import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { printable } from "../core/text.ts";
import { withLock } from "../home/lock.ts";
import { sessionsOf } from "../home/sessions.ts";
import { checkoutSecrets } from "../session/secrets.ts";
import { copyTeamNotes, presentIn } from "./launch/stage.ts";
import { keyTemplates } from "./launch/templates.ts";
import { listFiles, pathOf, removeFromLayer, writeFile } from "./store/files.ts";
import { requireKey, slugOf } from "./store/key.ts";
import { linksOf } from "./store/note.ts";
import {
  contentsAt,
  type Fault,
  isNote,
  type NoteLocation,
  nameOf,
  type StoredNote,
  skim,
} from "./store/notebook.ts";
import { type LayerName, layersOf } from "./store/places.ts";
import { type RememberOptions, remember, type Surprise } from "./store/remember.ts";

/** What only a person does with notes. */

const LIST_THEM = "To list the notes: omh memory";

export function rememberNote(
  repo: Repo,
  surprise: Surprise,
  options: Pick<RememberOptions, "ifExists" | "dryRun">,
): { key: string; path: string; written: boolean } {
  const { local } = layersOf(repo);
  const secrets = checkoutSecrets(repo);
  const { key, file, written } = remember(local, surprise, {
    ...options,
    mask: (text) => secrets.withMarks(text),
    source: "omh memory remember",
    present: presentIn(repo),
    template: keyTemplates(repo).surprise,
    takenRemedy: (taken) =>
      `Read it: omh memory recall ${taken}\nOr add --if-exists skip, suffix or override.`,
  });
  return { key, path: pathOf(local, file), written };
}

function localNote(found: (StoredNote | Fault)[], key: string): StoredNote {
  const faults = found.filter((one): one is Fault => !isNote(one));
  const [note, twin] = found.filter(isNote).filter((one) => one.key === key);
  if (note && !twin) return note;
  const broken = faults.find(({ file }) => file === `${key}.md`);
  if (!twin && !broken)
    throw new OmhError("not_found", `there is no local note ${key}`, { remedy: LIST_THEM });
  const fault = broken
    ? `${nameOf(broken)} is no valid note: ${broken.fault}`
    : `two local notes have the key ${key}`;
  throw new OmhError("invalid_input", fault, {
    remedy: "Nothing was promoted. To see what to mend: omh memory lint",
  });
}

/** `known` has the team's notes with one of their keys, and every note that they link to. */
function requirePromotable(repo: Repo, known: StoredNote[], chosen: StoredNote[]): void {
  const { team, local } = layersOf(repo);
  const keysIn = (layer: LayerName) =>
    new Set(known.flatMap((note) => (note.layer === layer ? note.key : [])));
  const [teamKeys, localKeys, teamFiles] = [keysIn("team"), keysIn("local"), listFiles(team).files];
  const secrets = checkoutSecrets(repo, sessionsOf(repo));
  const refuse = (fault: string, next: string) =>
    new OmhError("secret_found", secrets.redact(fault), {
      remedy: secrets.redact(`Nothing was promoted. ${next}`),
    });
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
    const { team, local } = layersOf(repo);
    const inLocal = skim(local);
    const chosen = [...new Set(keys)].map(requireKey).map((key) => {
      // A note is in the file that its key names, unless somebody has moved it.
      const usual = contentsAt(local, [`${key}.md`])
        .filter(isNote)
        .find((note) => note.key === key);
      return usual ?? localNote(inLocal([key]), key);
    });
    const links = chosen.flatMap(linksOf);
    requirePromotable(repo, [...inLocal(links), ...skim(team)([...keys, ...links])].filter(isNote), chosen);
    const promoted = chosen.map(({ key }) => ({ key, path: pathOf(team, `${key}.md`) }));
    if (dryRun) return promoted;
    const written: string[] = [];
    try {
      for (const { key, text } of chosen) {
        if (!writeFile(team, `${key}.md`, printable(text.replace(/\r\n?/g, "\n")))) {
          throw new OmhError("already_exists", `${pathOf(team, `${key}.md`)} is in the way`, {
            remedy: "Nothing was promoted. Move it aside.",
          });
        }
        written.push(`${key}.md`);
      }
    } catch (error) {
      for (const file of written) removeFromLayer(team, file);
      throw error;
    }
    copyTeamNotes(repo);
    for (const { file } of chosen) removeFromLayer(local, file);
    return promoted;
  };
  return dryRun ? work() : withLock(`notes-${repo.key}`, work);
}

export interface Removal extends NoteLocation {
  /** The notes that link to it, which stay as they are. */
  linkedFrom: string[];
}

/** `name` is a key, or a file as lint names it, which is the only name that a broken note has. */
export function removeNote(repo: Repo, name: string, layer: LayerName | undefined, dryRun: boolean): Removal {
  const layers = layersOf(repo);
  const skims = Object.values(layers).map(skim);
  const about = (words: string[]) => skims.flatMap((inLayer) => inLayer(words));
  const all = about([name]).filter((one) => !one.file.endsWith("/") && (!layer || one.layer === layer));
  const byFile = all.filter((one) => nameOf(one) === name);
  const keyOf = (one: (typeof all)[number]) => ("key" in one ? one.key : one.file.replace(/\.md$/, ""));
  const matches = byFile.length > 0 ? byFile : all.filter((one) => keyOf(one) === name);
  const [found, other] = matches;
  if (!found)
    throw new OmhError("not_found", `there is no ${layer ? `${layer} ` : ""}note ${name}`, {
      remedy: LIST_THEM,
    });
  if (other) {
    throw new OmhError("ambiguous", `${matches.length} notes have the key ${name}`, {
      remedy: `Name one of their files instead: ${matches.map(nameOf).join(", ")}`,
    });
  }
  if (!dryRun) removeFromLayer(layers[found.layer], found.file);
  if (!dryRun && found.layer === "team") copyTeamNotes(repo);
  const linking = about([keyOf(found)])
    .filter(isNote)
    .filter((note) => nameOf(note) !== nameOf(found) && linksOf(note).includes(keyOf(found)));
  return { layer: found.layer, file: found.file, linkedFrom: linking.map(({ key }) => key) };
}
