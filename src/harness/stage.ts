import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../core/digest.ts";
import { messageOf, OmhError } from "../core/errors.ts";
import { makeDirectory, removeAll, writeAtomic } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import type { Profile, Skill } from "../profile/types.ts";
import type { Adapter } from "./adapter.ts";
import { fitProfile } from "./fit.ts";
import { type GuardFile, STAGED_GUARD_FILES } from "./guard-files.ts";
import type { Manifest, Patch } from "./guest/manifest.ts";
import { GUEST_PROFILE, isInWork, stagedName } from "./places.ts";
import { guardEventOf, guardedSettings } from "./render/guards.ts";
import { patchesAsFiles, renderProfile, targetsOf } from "./render/profile.ts";
import { renderReserved, variablesIn, withoutReserved } from "./reserved.ts";
import { guestPath, type Setup } from "./schema.ts";

/** Each file or skill in a stage, with a digest of what it holds. */
export type StageContents = Record<string, string>;

interface Inputs {
  adapter: Adapter;
  profile: Profile;
  setups: Setup[];
  guardFiles: GuardFile[];
}

/** Without these a server could neither reach the gateway nor trust a private CA. */
const SANDBOX_VARIABLES = [
  ...["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"],
  ...["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "npm_config_registry", "OMH_SESSION", "OMH_GRAPH_PROJECT"],
];

/** The user's own settings first, so that whatever omh needs wins. */
function settingsPatches({ adapter, profile, setups }: Inputs): Patch[] {
  const own = profile.settings.harness[adapter.name];
  const env = own?.env ? { env: withoutReserved(adapter, variablesIn(own)) } : {};
  const seeds = setups.flatMap(({ files }) => Object.entries(files));
  return [
    ...(own ? guardedSettings(adapter, { ...own, ...env }) : []),
    ...seeds.map(([path, value]) => ({ path: guestPath(path), value, expand: true })),
  ];
}

/** A guard finds its files where they were on the host. One in a skill is there already, in a folder that is read-only. */
function guardLinks({ adapter, guardFiles }: Inputs): string[][] {
  const taken = targetsOf(adapter).map(({ path }) => `${path}/`);
  return guardFiles
    .map(({ name }) => [`${GUEST.home}/${name}`, `${GUEST_PROFILE}/${STAGED_GUARD_FILES}/${name}`])
    .filter(([path]) => !taken.some((place) => `${path}/`.startsWith(place)));
}

function manifestOf(inputs: Inputs, patches: Patch[]): Manifest {
  const { adapter } = inputs;
  const owned = targetsOf(adapter).filter(({ path, kind }) => kind !== "shared" && !isInWork(path));
  const { rules, hooks } = adapter.capabilities;
  const event = hooks?.render === "groups" && guardEventOf(hooks);
  return {
    links: Object.fromEntries([
      ...guardLinks(inputs),
      ...owned.map(({ path }) => [path, `${GUEST_PROFILE}/${stagedName(path)}`]),
    ]),
    patches: patches.filter(({ path }) => !isInWork(path)),
    rules: rules && { path: rules.path, project: rules.project, imports: rules.imports },
    guards: event
      ? { files: hooks.project, path: hooks.path, key: hooks.key, event, canDrop: hooks["project-can-drop"] }
      : undefined,
  };
}

function copySkill(skill: Skill, to: string): void {
  try {
    removeAll(to);
    cpSync(skill.path, to, { recursive: true, dereference: true, filter: (from) => !from.endsWith("/.git") });
  } catch (error) {
    throw new OmhError("file_error", `cannot copy the skill ${skill.name} from ${skill.path}`, {
      evidence: messageOf(error),
      remedy: `Repair that file or link, or leave the skill out with \`omh unuse skills ${skill.name}\`.`,
    });
  }
}

function writeStaged(stage: string, name: string, content: string): void {
  const path = join(stage, name);
  makeDirectory(dirname(path));
  // A file under /work is mounted by itself, and a mount would stay with the file that a rename replaced.
  if (isInWork(`/${name}`)) writeFileSync(path, content, { mode: 0o600 });
  else writeAtomic(path, content);
}

/** Brings a stage that holds `before` up to date, touching only what differs. */
export function writeStage(stage: string, before: StageContents, inputs: Inputs): StageContents {
  const { adapter } = inputs;
  const { profile } = fitProfile(adapter, inputs.profile);
  const inherited = [...SANDBOX_VARIABLES, ...Object.keys(profile.settings.env)];
  const rendered = renderProfile(adapter, profile, { inherited });
  const patches = [...settingsPatches(inputs), ...rendered.patches];
  const placed = [...rendered.files, ...patchesAsFiles(patches.filter(({ path }) => isInWork(path)))];
  const files = [
    ...placed.map(({ path, content }) => ({ name: stagedName(path), content })),
    { name: "hooks.sh", content: rendered.hookTable },
    { name: "reserved", content: renderReserved(adapter) },
    { name: "manifest.json", content: JSON.stringify(manifestOf(inputs, patches)) },
  ];
  const skills = rendered.folders.map(({ path, skill }) => ({ name: stagedName(path), skill }));
  const copies = inputs.guardFiles.map((file) => ({ ...file, name: `${STAGED_GUARD_FILES}/${file.name}` }));
  const after: StageContents = Object.fromEntries([
    ...files.map(({ name, content }) => [name, digest(content)]),
    ...skills.map(({ name, skill }) => [name, digest(skill.path + skill.fingerprint)]),
    ...copies.map(({ name, fingerprint }) => [name, fingerprint]),
  ]);
  const changed = ({ name }: { name: string }) => before[name] !== after[name];

  for (const name of Object.keys(before).filter((name) => !(name in after))) {
    removeAll(join(stage, name.replace(/\/SKILL\.md$/, "")));
  }
  for (const { path, kind } of targetsOf(adapter)) {
    if (kind === "folder") makeDirectory(join(stage, stagedName(path)));
  }
  for (const { name, skill } of skills.filter(changed)) copySkill(skill, join(stage, name));
  for (const { name, path } of copies.filter(changed))
    writeAtomic(join(stage, name), readFileSync(path), 0o700);
  for (const { name, content } of files.filter(changed)) writeStaged(stage, name, content);
  return after;
}
