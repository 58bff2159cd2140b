import { setTimeout as sleep } from "node:timers/promises";
import { context } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import type { Reporter } from "../core/reporter.ts";
import { lastLines } from "../core/text.ts";
import { PRIVATE_ENGINE } from "./addresses.ts";
import type { NoEngine } from "./discovery.ts";
import { type Engine, probeEngine } from "./engine.ts";
import { obtainRoot, runHostScript } from "./host-script.ts";

const START_TIMEOUT_MS = 90_000;
const LOG = "/run/omh-engine/log";

const WHAT_TO_INSTALL =
  context().platform === "linux"
    ? "Install Docker or Podman and start it, then: omh setup"
    : "Install Docker Desktop, OrbStack or Colima and start it, then: omh setup";

async function whenAnswering(): Promise<Engine> {
  const deadline = performance.now() + START_TIMEOUT_MS;
  for (; performance.now() < deadline; await sleep(100)) {
    const engine = await probeEngine(PRIVATE_ENGINE).catch(ignored);
    if (engine) return engine;
  }
  throw new OmhError("no_engine", "omh's own engine did not start", {
    evidence: lastLines(readText(LOG) ?? "", 15),
    remedy: `The whole log is ${LOG}. ${WHAT_TO_INSTALL}`,
  });
}

/** For a Linux machine with no engine: one that keeps to its own folders and leaves the firewall alone. */
export async function startPrivateEngine(absence: NoEngine, reporter: Reporter): Promise<Engine> {
  const refuse = (remedy: string) =>
    new OmhError("no_engine", absence.message, { evidence: absence.evidence, remedy });
  if (context().platform !== "linux") throw refuse(WHAT_TO_INSTALL);
  const agreed = await reporter.confirm(
    "No engine answers. Start a private Docker engine as root, installing Debian's docker.io if need be?",
  );
  if (!agreed) throw refuse(`Let omh install and start a private one: omh setup --yes\n${WHAT_TO_INSTALL}`);
  if (!obtainRoot()) throw refuse(`A private engine needs root or sudo. ${WHAT_TO_INSTALL}`);
  return reporter.progress("Starting a private Docker engine", async (step) => {
    const script = runHostScript("private-engine.sh", [String(process.getuid?.())], step);
    script.output.resume();
    await script.finished;
    return whenAnswering();
  });
}
