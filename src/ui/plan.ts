import { GUEST } from "../core/paths.ts";
import type { Mount } from "../core/sandbox.ts";
import { printableLine, shellCommand } from "../core/text.ts";
import { masked } from "../profile/secrets.ts";
import type { Program } from "../sandbox/run.ts";
import type { Launch } from "../session/launch/request.ts";
import type { Output } from "./output.ts";
import { table } from "./table.ts";

function describeMount(mount: Mount): string {
  if (mount.kind === "tmpfs") return `${mount.target} in memory`;
  const source = mount.kind === "volume" ? `the volume ${mount.source}` : mount.source;
  return `${mount.target} from ${source}${mount.readOnly ? ", read-only" : ""}`;
}

/** Shows what a launch would do. Secret variables appear by name alone. */
export function printPlan(out: Output, { sandbox, step, start }: Launch, program: Program): void {
  const { session, plan, input } = sandbox;
  const env = Object.fromEntries(
    Object.entries(plan.env).map(([name, value]) => [
      name,
      Object.hasOwn(input.profile.settings.env, name) ? masked(["env", name], value) : value,
    ]),
  );
  const data = {
    session: session.id,
    branch: session.branch,
    container: session.container,
    ...step,
    from: start?.label,
    image: [plan.recipe.root.kind, ...plan.recipe.layers.map(({ name }) => name)],
    user: input.user,
    workdir: GUEST.work,
    network: plan.network,
    limits: plan.limits,
    runtime: plan.runtime,
    mounts: plan.mounts,
    env,
    secretEnv: Object.keys(plan.secretEnv),
    command: program.command,
  };
  const rows = (title: string, values: string[]) =>
    values.map((value, index) => [out.paint("dim", index === 0 ? title : ""), printableLine(value)]);
  out.answer(data, () =>
    table([
      ...rows("session", [`${session.id} on ${session.branch}${start ? `, new, from ${start.label}` : ""}`]),
      ...rows("container", [
        `${session.container}: ${step.action}${"because" in step ? ` (${step.because})` : ""}`,
      ]),
      ...rows("image", [data.image.join(" > ")]),
      ...rows("user", [`${input.user.uid}:${input.user.gid}`]),
      ...rows("network", [plan.network === "none" ? "loopback only" : plan.network]),
      ...rows("runtime", plan.runtime ? [plan.runtime] : []),
      ...rows("limits", [
        Object.entries(plan.limits)
          .map(([name, value]) => `${name}=${value}`)
          .join(" "),
      ]),
      ...rows("mounts", plan.mounts.map(describeMount)),
      ...rows("env", [
        ...Object.entries(env).map(([name, value]) => `${name}=${value}`),
        ...data.secretEnv.map((name) => `${name}=(hidden)`),
      ]),
      ...rows("command", [shellCommand(program.command)]),
    ]),
  );
}
