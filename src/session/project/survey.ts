import { digest } from "../../core/digest.ts";
import { isOmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import { needsOf } from "../../core/shell-needs.ts";
import { printableLine } from "../../core/text.ts";
import { reasonOf } from "../../engine/errors.ts";
import { guardFilesOf, STAGED_GUARD_FILES } from "../../harness/guard-files.ts";
import { scriptOf } from "../../harness/guest/native-hooks.ts";
import { GUEST_PROFILE, stagedName } from "../../harness/places.ts";
import { nativeGuards } from "../../harness/render/guards.ts";
import { targetsOf } from "../../harness/render/profile.ts";
import { call } from "../../sandbox/call.ts";
import { TOOLS } from "../../sandbox/plan/toolchain.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { programsOf } from "../../toolchain/hook-program.ts";
import { type ProjectState, updateState } from "./state.ts";

const BELOW_HOME = new RegExp(`(?<=^<?)${GUEST.home}/(.*)`);

/** What the hooks need. Without it a guard refuses, and any other hook is skipped. */
function hookNeeds({ adapter, profile }: Sandbox["input"]) {
  if (!adapter) return [];
  // The home fills only as a harness starts, so what it will get is looked for in the stage.
  const files = guardFilesOf(adapter, profile.settings).map(({ name }) => name);
  const staged = (need: string) =>
    need.replace(BELOW_HOME, (whole, name) => {
      if (files.includes(name)) return `${GUEST_PROFILE}/${STAGED_GUARD_FILES}/${name}`;
      const isOfProfile = targetsOf(adapter).some(({ path }) => whole.startsWith(`${path}/`));
      return isOfProfile ? `${GUEST_PROFILE}/${stagedName(whole)}` : whole;
    });
  const guard = (name: string, script: string) =>
    needsOf(script).map((need) => ({ name, need: staged(need), isGuard: true }));
  const ofProfile = profile.hooks.flatMap((hook) => {
    const name = `the hook ${hook.name}`;
    if (hook.action.kind === "refuse") return guard(name, hook.when ?? "");
    return [...new Set(programsOf(hook))].map((need) => ({ name, need, isGuard: false }));
  });
  const native = nativeGuards(adapter, profile.settings.harness[adapter.name]);
  const name = `a guard in [harness.${adapter.name}]`;
  return [...ofProfile, ...native.flatMap(({ handler }) => guard(name, scriptOf(handler)))];
}

function questionsFor({ input, plan }: Sandbox) {
  const { toolchain } = input;
  const hooks = hookNeeds(input);
  const needsProbe =
    hooks.length > 0 || (plan.path.includes(TOOLS.bin) && toolchain.tools.some(({ version }) => version));
  return { hooks, needsProbe, notices: toolchain.notices };
}

const markOf = (sandbox: Sandbox, image: string | undefined) =>
  digest(JSON.stringify([image, questionsFor(sandbox)]));

export function surveyIsDue(sandbox: Sandbox, state: ProjectState): boolean {
  const { needsProbe, notices } = questionsFor(sandbox);
  const hasNews = needsProbe || notices.length > 0 || Boolean(state.unmet?.length || state.refusing?.length);
  return hasNews && state.surveyed !== markOf(sandbox, sandbox.plan.stamp.facts.image);
}

function remedyFor(missing: string): string {
  if (BELOW_HOME.test(missing)) return "Put it in guard-files in omh's home, or remove the guard";
  return missing.includes("/") ? "Commit it, or list it in `carry_in`" : "`packages` can add it";
}

/** Undefined if it could not tell. A sandbox of another release is surveyed once it has restarted. */
function findMissing(sandbox: Sandbox, needs: string[], reporter: Reporter) {
  return call(guestOf(sandbox), "findMissing", { unmetFile: TOOLS.unmet, needs }).catch((error) => {
    const code = isOmhError(error) && error.code;
    if (code === "sandbox_failed") reporter.warn(reasonOf(error));
    else if (code !== "sandbox_incompatible") throw error;
    return undefined;
  });
}

/** Says where the sandbox falls short of what the project and the profile ask for. */
export async function survey(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const { session } = sandbox;
  const { hooks, needsProbe, notices } = questionsFor(sandbox);
  const needs = hooks.map(({ need }) => need);
  const found = needsProbe ? await findMissing(sandbox, needs, reporter) : { unmet: [], missing: [] };
  if (!found) return;
  const { unmet, missing: answers } = found;
  for (const notice of notices) reporter.notice(notice);
  const refusing = new Set<string>();
  for (const [at, { name, isGuard }] of hooks.entries()) {
    const missing = printableLine(answers[at] ?? "");
    if (!missing) continue;
    const remedy = remedyFor(missing);
    if (isGuard)
      refusing.add(
        `${name} refuses the calls that it cannot check: the sandbox has no ${missing}. ${remedy}`,
      );
    else reporter.notice(`dropped ${name}: the sandbox has no ${missing}. ${remedy}`);
  }
  // A sandbox that waits for a restart still has its old image, and is looked over again once it has the new.
  const image = sandbox.stamp?.facts.image;
  updateState(session, { surveyed: markOf(sandbox, image), unmet, refusing: [...refusing] });
}
