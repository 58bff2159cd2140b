import { basename, join } from "node:path";
import { digest } from "../../core/digest.ts";
import { readText, writeAtomic } from "../../core/files.ts";
import type { Repo } from "../../core/session.ts";
import { manifestPaths } from "../../profile/base-set.ts";
import type { Plan } from "../../sandbox/plan/plan.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Facts, factsStore } from "../store/facts.ts";
import { listFiles, pathOf, readFiles, removeFromLayer, versionOf } from "../store/files.ts";
import { FACTS_FILE, layersIn, layersOf, notesOf } from "../store/places.ts";
import type { Present } from "../store/trigger.ts";
import { keyTemplates } from "./templates.ts";

const factsPath = (repo: Repo) => join(notesOf(repo), FACTS_FILE);
const baseVersion = () => basename(manifestPaths()[0] ?? "", ".toml");

/** What a note's trigger is checked against on the host. */
export function presentIn(repo: Repo): Present {
  return { project: repo.root, base: baseVersion(), image: factsStore.read(factsPath(repo))?.image };
}

/** Sandboxes read a copy of the team's notes, because no part of the checkout is ever mounted. */
export function copyTeamNotes(repo: Repo): void {
  const [team, copy] = [layersOf(repo).team, layersIn(notesOf(repo)).team];
  const left = new Set(listFiles(copy).files);
  for (const read of readFiles(team, listFiles(team).files)) {
    if ("fault" in read) continue;
    const { file } = read;
    left.delete(file);
    if (readText(pathOf(copy, file)) !== read.text) writeAtomic(pathOf(copy, file), read.text);
  }
  for (const file of left) removeFromLayer(copy, file);
}

/** A note must not go stale because another harness reads it. */
function projectImage({ recipe }: Plan): string {
  const layers = recipe.layers.filter(({ kind }) => !["harness", "graph", "sandbox"].includes(kind));
  return digest(JSON.stringify([recipe.root, layers]));
}

/** For every launch. It writes nothing unless something has changed. */
export function stageNotes({ session: { repo }, input, plan }: Sandbox): void {
  if (!input.profile.features.includes("memory")) return;
  const { team } = layersOf(repo);
  const facts: Facts = {
    surprise: keyTemplates(repo).surprise,
    base: baseVersion(),
    image: projectImage(plan),
    team: digest(JSON.stringify(listFiles(team).files.map((file) => [file, versionOf(team, file)]))),
  };
  const staged = factsStore.read(factsPath(repo));
  if (staged?.team !== facts.team) copyTeamNotes(repo);
  if (JSON.stringify(staged) !== JSON.stringify(facts)) factsStore.write(factsPath(repo), facts);
}
