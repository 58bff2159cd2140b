import { OmhError } from "../../core/errors.ts";
import type { Job } from "../types.ts";
import type { Runner } from "./runner.ts";

export async function runnerFor({ runner = "docker" }: Pick<Job, "runner">): Promise<Runner> {
  if (runner === "docker") return (await import("./docker.ts")).dockerRunner;
  if (runner === "kubernetes") return (await import("../kubernetes/runner.ts")).kubernetesRunner;
  throw new OmhError("unsupported", `this omh has no ${runner} runner`, {
    remedy: "omh repo set jobs.runner docker",
  });
}
