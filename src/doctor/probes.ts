import { GUEST } from "../core/paths.ts";
import type { Adapter } from "../harness/adapter.ts";
import { CAPABILITIES } from "../profile/capabilities.ts";
import { runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Check, fail, pass, skip } from "./check.ts";
import { lastWords } from "./trial.ts";

/** Passes only on a clean exit that printed something, and `ready` if there is one. */
export async function probe(sandbox: Sandbox, name: string, command: string[], ready = ""): Promise<Check> {
  const outcome = await runInSandbox(sandbox, ["timeout", "60", ...command]);
  const said = outcome.stdout.trim();
  if (outcome.code === 0 && said && said.includes(ready)) return pass(name, ready || said);
  return fail(name, `the probe ${ready ? `was to print "${ready}", but ` : ""}${lastWords(outcome)}`);
}

const doctorScript = (...args: string[]) => [`${GUEST.bin}/examine`, ...args];

export function tokenCheck(sandbox: Sandbox, adapter: Adapter): Promise<Check> | Check {
  if (adapter.token.length === 0) return skip("token", `${adapter.name} keeps no token file`);
  return probe(sandbox, "token", doctorScript("token", ...adapter.token));
}

export function gitCheck(sandbox: Sandbox): Promise<Check> {
  return probe(sandbox, "sandbox-git", doctorScript("git"));
}

export function certificateCheck(sandbox: Sandbox, pem: string | undefined): Promise<Check> | Check {
  return pem ? probe(sandbox, "ca", doctorScript("ca", pem)) : skip("ca", "ca_cert is not set");
}

/** An adapter's own `verify` commands, each of which can fail the row of its capability. */
export async function verified(sandbox: Sandbox, adapter: Adapter, checks: Check[]): Promise<Check[]> {
  const verify = async (check: Check) => {
    const capability = CAPABILITIES.find((name) => name === check.name.replace(/-loaded$/, ""));
    const binding = capability && adapter.capabilities[capability];
    if (!binding?.verify || check.status !== "pass") return check;
    const result = await probe(sandbox, check.name, ["bash", "-c", binding.verify], binding.ready);
    return result.status === "pass" ? check : result;
  };
  return Promise.all(checks.map(verify));
}
