import { digest } from "../../core/digest.ts";
import type { Reporter } from "../../core/reporter.ts";
import { inspectContainer } from "../../engine/containers.ts";
import { stampIn } from "../../plan/stamp.ts";
import { TOOLS } from "../../plan/toolchain.ts";
import { programsOf } from "../../toolchain/hook-program.ts";
import { runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type ProjectState, updateState } from "./state.ts";

/** Prints the arguments that are not programs, an empty line, and the image's unmet versions. */
const PROBE = `for program; do command -v "$program" >/dev/null || echo "$program"; done; echo; cat ${TOOLS.unmet} 2>/dev/null`;

function questionsFor({ input: { adapter, profile, toolchain }, plan }: Sandbox) {
  const hooks = (adapter ? profile.hooks : []).flatMap((hook) =>
    [...new Set(programsOf(hook))].map((program) => ({ name: hook.name, program })),
  );
  const needsProbe =
    hooks.length > 0 || (plan.path.includes(TOOLS.bin) && toolchain.tools.some(({ version }) => version));
  return { hooks, needsProbe, notices: toolchain.notices };
}

const markOf = (sandbox: Sandbox, image: string | undefined) =>
  digest(JSON.stringify([image, questionsFor(sandbox)]));

export function surveyIsDue(sandbox: Sandbox, state: ProjectState): boolean {
  const { needsProbe, notices } = questionsFor(sandbox);
  const hasNews = needsProbe || notices.length > 0 || Boolean(state.unmet?.length);
  return hasNews && state.surveyed !== markOf(sandbox, sandbox.plan.stamp.facts.image);
}

/** Says where the sandbox falls short of what the project and the profile ask for. */
export async function survey(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const { engine, session } = sandbox;
  const { hooks, needsProbe, notices } = questionsFor(sandbox);
  const probe = ["bash", "-c", PROBE, "probe", ...hooks.map(({ program }) => program)];
  const [container, outcome] = await Promise.all([
    inspectContainer(engine, session.container),
    needsProbe ? runInSandbox(sandbox, probe) : undefined,
  ]);
  const lines = (outcome?.stdout ?? "").split("\n");
  const lacking = lines.splice(0, lines.indexOf(""));
  for (const notice of notices) reporter.notice(notice);
  for (const { name, program } of hooks.filter(({ program }) => lacking.includes(program))) {
    reporter.notice(`dropped the hook ${name}: the sandbox has no ${program}. \`packages\` can add it`);
  }
  // A sandbox that waits for a restart still has its old image, and is looked over again once it has the new.
  const image = container && stampIn(container.labels)?.facts.image;
  updateState(session, { surveyed: markOf(sandbox, image), unmet: lines.filter(Boolean) });
}
