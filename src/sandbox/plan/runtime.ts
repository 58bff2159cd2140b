import { OmhError } from "../../core/errors.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

/** Undefined for the engine's default. */
export const chosenRuntime = ({ sandbox_runtime: name }: Settings): string | undefined =>
  name === "default" ? undefined : name;

export function runtimePart({ profile: { settings } }: PlanInput): PlanPart {
  const runtime = chosenRuntime(settings);
  if (!runtime) return {};
  // A service joins the sandbox's network in the engine's kernel, which a kernel of the sandbox's own does not use.
  if (settings.services.length > 0)
    throw new OmhError("unsupported", `a sandbox under ${runtime} cannot share its localhost with services`, {
      remedy: "Do without one of them: omh repo set sandbox_runtime default, or omh repo unset services",
    });
  return { runtime, stamp: { sandbox_runtime: runtime } };
}
