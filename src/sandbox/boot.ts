import { shellCommand } from "../core/text.ts";
import type { BuiltImage } from "../engine/images/ensure.ts";
import type { Plan } from "./plan/plan.ts";

const USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export const bootArguments = (plan: Plan, more: string[][] = []): string[] =>
  [...plan.daemons, ...more].map((daemon) => `exec ${shellCommand(daemon)}`);

export function containerEnv(plan: Plan, image: BuiltImage): Record<string, string> {
  const PATH = [...plan.path, plan.env.PATH ?? image.env.PATH ?? USUAL_PATH].join(":");
  const readOnly = plan.mounts.filter((mount) => mount.kind === "bind" && mount.readOnly);
  return {
    ...plan.env,
    PATH,
    OMH_PATH: PATH,
    OMH_READ_ONLY_MOUNTS: readOnly.map(({ target }) => target).join("\n"),
    OMH_PREPARATIONS: plan.preparations.map(shellCommand).join(" && "),
  };
}
