import type { Repo } from "../core/session.ts";
import { plural } from "../core/text.ts";
import { connectEngine } from "../engine/discovery.ts";
import { unappliedLimits } from "../engine/limits.ts";
import { listed } from "../git/raw.ts";
import { short } from "../git/refs.ts";
import { gitFields, usersRepo } from "../git/run.ts";
import { resolveStart } from "../git/start.ts";
import { sessionsOf, sessionsWithTraces } from "../home/sessions.ts";
import { runHostProgram } from "../host/program.ts";
import { loadBaseSet } from "../profile/base-set.ts";
import { CAPABILITIES } from "../profile/capabilities.ts";
import { loadCatalogue } from "../profile/catalogue.ts";
import { loadProfile, loadSettings } from "../profile/profile.ts";
import { omhVersion, readInstalled } from "../profile/shipped-data.ts";
import { listOriginals, normalEntry } from "../secrets/originals.ts";
import { detectToolchain } from "../toolchain/toolchain.ts";
import { attempt, type Check, fail, pass, skip } from "./check.ts";
import { homeDiskCheck } from "./disk.ts";

async function runtime(repo: Repo | undefined): Promise<Check> {
  const { facts, address } = await connectEngine(loadSettings(repo).runtime);
  const lines = [`${facts.description} at ${address.url}`, unappliedLimits(facts)?.warning ?? []];
  return pass("runtime", lines.flat().join("\n"));
}

function version(): Check {
  loadBaseSet();
  const installed = readInstalled()?.version;
  if (!installed) return pass("version", `omh ${omhVersion()}, with its shipped data`);
  if (installed === omhVersion()) return pass("version", `omh ${installed} ran init`);
  return pass(
    "version",
    `omh ${omhVersion()}; ${installed} ran init, and \`omh upgrade\` refreshes its copies`,
  );
}

function settings(repo: Repo | undefined): Check {
  loadSettings(repo);
  return pass("settings", "every key of every layer is understood");
}

function catalogue(repo: Repo | undefined): Check {
  const { rules, skills, mcp, commands, subagents, hooks } = loadCatalogue(repo);
  const own = hooks.filter(({ origin }) => origin !== "shipped");
  const kinds = {
    rule: rules,
    skill: skills,
    server: mcp,
    command: commands,
    subagent: subagents,
    hook: own,
  };
  const counts = Object.entries(kinds).map(([noun, entries]) => plural(entries.length, noun));
  return pass("catalogue", counts.join(", "));
}

async function firstCommit(repo: Repo): Promise<Check> {
  const start = await resolveStart(repo, { dryRun: true });
  return pass("first-commit", `sessions fork from ${start.name} at ${short(start.commit)}`);
}

export async function gitVersionCheck(): Promise<Check> {
  const said = (await runHostProgram(["git", "version"])).stdout.trim();
  const [major = 0, minor = 0] = said.match(/\d+/g)?.map(Number) ?? [];
  return major > 2 || minor >= 39 ? pass("git", said) : fail("git", `${said}\nInstall git 2.39 or later.`);
}

function selection(repo: Repo | undefined): Check {
  const { use } = loadSettings(repo);
  const known = loadCatalogue(repo);
  const unknown = CAPABILITIES.flatMap((capability) =>
    use[capability]
      .filter((name) => name !== "*" && !known[capability].some((entry) => entry.name === name))
      .map((name) => `${capability} ${name}`),
  );
  if (unknown.length === 0) return pass("use", loadProfile(repo).notices[0] ?? "every entry is selected");
  return fail(
    "use",
    `[use] names what your catalogue lacks: ${unknown.join(", ")}\nAdd it, or: omh unuse ${unknown[0]}`,
  );
}

async function carried(repo: Repo): Promise<Check> {
  const { carry_in } = loadSettings(repo);
  if (carry_in.length === 0) return skip("carry_in", "nothing is carried in");
  const { files, missing } = listOriginals(repo.root, carry_in);
  const pathspecs = carry_in.map(normalEntry);
  const tracked = await gitFields(usersRepo(repo), ["ls-files", "-z", "--", ...pathspecs]);
  const absent = missing.length > 0 ? `; not there: ${missing.join(", ")}` : "";
  if (tracked.length === 0) return pass("carry_in", `${plural(files.length, "file")}${absent}`);
  return fail("carry_in", `git tracks ${listed(tracked)}\nUntrack it, or take it out of carry_in: omh repo`);
}

function stacks(repo: Repo): Check {
  const found = detectToolchain(repo, loadSettings(repo)).stacks;
  return found.length > 0 ? pass("stacks", found.join(", ")) : skip("stacks", "none was detected");
}

function leftovers(repo: Repo): Check {
  const sessions = new Set(sessionsOf(repo).map(({ id }) => id));
  const left = sessionsWithTraces(repo).flatMap(({ id }) => (sessions.has(id) ? [] : id));
  return pass(
    "leftovers",
    left.length > 0 ? `files of ${left.join(", ")} remain; see \`omh prune\`` : "none",
  );
}

/** Every row is tried, whatever the others found. */
export async function hostChecks(repo: Repo | undefined): Promise<Check[]> {
  const ofRepo = (name: string, check: (repo: Repo) => Check | Promise<Check>) =>
    attempt(name, () => (repo ? check(repo) : skip(name, "not in a repository")));
  const rows = await Promise.all([
    attempt("settings", () => settings(repo)),
    attempt("runtime", () => runtime(repo)),
    attempt("disk", homeDiskCheck),
    attempt("version", version),
    attempt("git", gitVersionCheck),
    ofRepo("first-commit", firstCommit),
    attempt("catalogue", () => catalogue(repo)),
    attempt("use", () => selection(repo)),
    ofRepo("carry_in", carried),
    ofRepo("stacks", stacks),
    ofRepo("leftovers", leftovers),
  ]);
  // One broken file stops several rows, and is told once.
  return rows.flat().map((check, _index, all) => {
    const first = all.find(({ status, detail }) => status === "fail" && detail === check.detail);
    return first && first !== check ? skip(check.name, `not checked until ${first.name} passes`) : check;
  });
}
