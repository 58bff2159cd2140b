import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { type Assignment, keyOf, spell } from "../profile/assignments.ts";
import { editSettings } from "../profile/edit.ts";
import { initWrote, recordInitWrote } from "../profile/initialised.ts";
import { resolveSettings } from "../profile/settings.ts";
import type { Toolchain } from "../toolchain/toolchain.ts";
import { decideProvisions } from "./provisions.ts";
import { askForPackages } from "./unknown-stack.ts";

export interface Derivation {
  repo: Repo;
  toolchain: Toolchain;
  /** Whether .omh/settings.toml is new. In an old one, a key that init wrote and that is gone was removed on purpose. */
  isFresh: boolean;
  dryRun: boolean;
}

async function askForChecks(reporter: Reporter): Promise<string[]> {
  const command = await reporter.ask("Which command runs this project's tests? (Enter for none)");
  return command ? [command] : [];
}

async function write(repo: Repo, derived: Assignment[]): Promise<Assignment[]> {
  if (derived.length === 0) return [];
  await editSettings(repo, "committed", derived);
  recordInitWrote(repo, Object.fromEntries(derived.map(({ path, value }) => [keyOf(path), spell(value)])));
  return derived;
}

/** Writes what the project's files imply into the committed layer, for the keys that nobody has decided. */
export async function writeDerivedSettings(
  derivation: Derivation,
  reporter: Reporter,
): Promise<Assignment[]> {
  const { repo, toolchain, isFresh, dryRun } = derivation;
  const { winners } = resolveSettings(repo);
  const isOpen = (key: string) => !winners.has(key) && (isFresh || !initWrote(repo, key));
  const mayAsk = (key: string) => isFresh && !dryRun && isOpen(key);
  const { setup, setupIsDerived, checks } = toolchain;
  const derived = [
    { path: ["packages"], value: mayAsk("packages") ? await askForPackages(repo, toolchain, reporter) : [] },
    { path: ["setup"], value: setupIsDerived ? setup : [] },
    {
      path: ["checks"],
      value: checks.length === 0 && mayAsk("checks") ? await askForChecks(reporter) : checks,
    },
  ].filter(({ path, value }) => value.length > 0 && isOpen(keyOf(path)));
  return dryRun ? derived : write(repo, derived);
}

/** Asks a sandbox which of the stacks' optional tools this project needs, and writes the yeses. */
export async function writeProvisions(repo: Repo, reporter: Reporter): Promise<string[]> {
  const keys = await decideProvisions(repo, reporter);
  await write(
    repo,
    keys.map((key) => ({ path: ["provision", key], value: true })),
  );
  return keys;
}
