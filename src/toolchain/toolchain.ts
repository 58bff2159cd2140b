import { GUEST } from "../core/paths.ts";
import type { ImageRoot } from "../core/sandbox.ts";
import type { Repo } from "../core/session.ts";
import { shellCommand } from "../core/text.ts";
import type { TrustInput } from "../profile/accepted.ts";
import { loadSettings } from "../profile/profile.ts";
import type { Settings } from "../profile/settings-schema.ts";
import { dataFiles } from "../profile/shipped-data.ts";
import type { Hook, Profile } from "../profile/types.ts";
import { committedFile, composeFile } from "./committed.ts";
import { findDevcontainer } from "./devcontainer.ts";
import { onlyWithItsProgram } from "./hook-program.ts";
import { ownImage } from "./own-image.ts";
import { checkoutProject, derive, holds, type Project } from "./project.ts";
import type { Stack } from "./stack-schema.ts";
import { repoStackFiles, stacksOf } from "./stacks.ts";
import { type Tool, toolsOf } from "./tools.ts";

/** What a checkout needs in order to build and test itself. */
export interface Toolchain {
  stacks: string[];
  definitions: Stack[];
  tools: Tool[];
  /** The user's own image, if the sandbox is built on one. */
  root: ImageRoot | undefined;
  env: Record<string, string>;
  path: string[];
  /** The `setup` setting, or else what the project's files imply. So too for `checks`. */
  setup: string[];
  checks: string[];
  /** Whether `setup` comes from the stacks, and not from a setting or the devcontainer. */
  setupIsDerived: boolean;
  /** One for each stack whose formatter the project uses. */
  formatHooks: Hook[];
  /** The devcontainer's `forwardPorts`. */
  ports: number[];
  /** The compose file, if `services` asks for any. */
  compose: TrustInput | undefined;
  /** For the first launch of each session. */
  notices: string[];
}

/** A declared version is not among these: it can only choose between releases of a tool that omh names. */
export function toolchainInputs(repo: Repo): TrustInput[] {
  const settings = loadSettings(repo);
  return [
    ...repoStackFiles(repo).map(({ path }) => committedFile(repo, path)),
    ...ownImage(repo, settings).inputs,
    ...(settings.services.length > 0 ? [composeFile(repo)] : []),
  ];
}

function formatHook(stack: Stack, project: Project): Hook[] {
  const format = stack.format?.find((entry) => holds(stack, project, entry));
  if (!format) return [];
  const text = shellCommand([`${GUEST.bin}/format-changed`, format.run, ...format.files]);
  const entry = {
    name: `${stack.name}-format`,
    origin: "shipped",
    path: `stacks/${stack.name}.toml`,
  } as const;
  return [{ ...entry, on: "turn-end", tools: [], stack: stack.name, action: { kind: "run", text } }];
}

/** Reads the checkout, never a worktree. Call it once `toolchainInputs` are accepted. */
export function detectToolchain(repo: Repo, settings: Settings): Toolchain {
  const project = checkoutProject(repo);
  const definitions = stacksOf(repo, project, settings);
  const tools = definitions.flatMap((stack) => toolsOf(stack, project, settings));
  const { root, devcontainer } = ownImage(repo, settings);
  const unused = settings.devcontainer === undefined && !root && findDevcontainer(repo);
  const given = settings.setup ?? (devcontainer?.setup.length ? devcontainer.setup : undefined);
  return {
    ...{ stacks: definitions.map(({ name }) => name), definitions, tools, root },
    env: Object.assign({}, ...[...definitions, ...tools].map(({ env }) => env), devcontainer?.env),
    path: [...new Set([...definitions, ...tools].flatMap(({ path }) => path ?? []))],
    setup: given ?? derive(definitions, project, "setup"),
    checks: settings.checks ?? derive(definitions, project, "checks"),
    setupIsDerived: given === undefined,
    formatHooks: definitions.flatMap((stack) => formatHook(stack, project)),
    ports: devcontainer?.ports ?? [],
    compose: settings.services.length > 0 ? composeFile(repo) : undefined,
    notices: [
      ...project.faults.map((fault) => `${fault}; omh derives nothing from it`),
      ...(devcontainer?.notices ?? []),
      ...(unused
        ? [`${unused} is not in use. To build the sandbox from it: omh repo set devcontainer true`]
        : []),
    ],
  };
}

/** A misspelt stack would switch a hook off everywhere, and a guard with it. */
function misspeltStacks({ hooks }: Profile, detected: string[]): string[] {
  const absent = hooks.filter(({ stack }) => stack && !detected.includes(stack));
  if (absent.length === 0) return [];
  const known = [...dataFiles("stacks").keys()];
  return absent
    .filter(({ stack = "" }) => !known.includes(stack))
    .map(
      ({ name, stack }) =>
        `dropped hooks: ${name} (no stack is called ${stack}; there are ${known.join(", ")})`,
    );
}

/** The profile without the hooks of other stacks, and with the format hooks that no hook of the user's replaces. */
export function withStackHooks(profile: Profile, { stacks, formatHooks }: Toolchain): Profile {
  const listed = profile.settings.use.hooks;
  const wanted = formatHooks.filter(
    ({ name }) =>
      (listed.includes("*") || listed.includes(name)) && !profile.hooks.some((hook) => hook.name === name),
  );
  // Formatting comes first, so that the turn's snapshot has the formatted files.
  const hooks = [...wanted, ...profile.hooks].filter(({ stack }) => !stack || stacks.includes(stack));
  const notices = [...profile.notices, ...misspeltStacks(profile, stacks)];
  return { ...profile, notices, hooks: hooks.map(onlyWithItsProgram) };
}
