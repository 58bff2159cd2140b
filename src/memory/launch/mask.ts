import { randomBytes } from "node:crypto";
import { lstatSync } from "node:fs";
import { ignored } from "../../core/debug.ts";
import type { Session } from "../../core/session.ts";
import { markFor } from "../../secrets/masking/marks.ts";
import { Masker } from "../../secrets/masking/masker.ts";
import { readMasks } from "../../secrets/masks.ts";
import { listFiles, pathOf, readFiles, removeFromLayer, writeFile } from "../store/files.ts";
import { type Layer, layersOf } from "../store/places.ts";

function maskNote(local: Layer, file: string, text: string, masker: Masker): void {
  const key = file.replace(/\.md$/, "");
  const newKey = masker.mask(key, () => `secret-${randomBytes(3).toString("hex")}`);
  const masked = masker.mask(text.replaceAll(key, newKey), markFor);
  if (masked === text && newKey === key) return;
  writeFile(local, `${newKey}.md`, masked, true);
  if (newKey !== key) removeFromLayer(local, file);
}

/** Masks the local notes that were written in a session's time. An agent can write one without the memory server. */
export function maskNotesOf(session: Session, createdAt = ""): void {
  const masks = readMasks(session)?.hidden ?? [];
  if (masks.length === 0) return;
  const { local } = layersOf(session.repo);
  const since = Date.parse(createdAt) || 0;
  const isRecent = (file: string) =>
    (lstatSync(pathOf(local, file), { throwIfNoEntry: false })?.ctimeMs ?? 0) >= since;
  const masker = new Masker(masks);
  for (const note of readFiles(local, listFiles(local).files.filter(isRecent))) {
    try {
      if ("text" in note) maskNote(local, note.file, note.text, masker);
    } catch (error) {
      // A note that cannot be rewritten must not keep its session from stopping. It is still masked when shown.
      ignored(error);
    }
  }
}
