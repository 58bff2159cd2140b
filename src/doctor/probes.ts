import type { Adapter } from "../harness/adapter.ts";
import { CAPABILITIES } from "../profile/capabilities.ts";
import { call } from "../sandbox/call.ts";
import { guestOf, runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Check, fail, pass, skip } from "./check.ts";
import { lastWords } from "./trial.ts";

export const PROBE_OPTIONS = { timeoutMs: 60_000 };

export async function tokenCheck(sandbox: Sandbox, { name, token: paths }: Adapter): Promise<Check> {
  if (paths.length === 0) return skip("token", `${name} keeps no token file`);
  return pass("token", await call(guestOf(sandbox), "probeTokenFiles", { paths }, PROBE_OPTIONS));
}

export async function gitCheck(sandbox: Sandbox): Promise<Check> {
  return pass("sandbox-git", await call(guestOf(sandbox), "probeGit", {}, PROBE_OPTIONS));
}

export async function certificateCheck(sandbox: Sandbox, pem: string | undefined): Promise<Check> {
  if (!pem) return skip("ca", "ca_cert is not set");
  return pass("ca", await call(guestOf(sandbox), "probeCertificate", { pem }, PROBE_OPTIONS));
}

/** An adapter's own `verify` commands, each of which can fail the row of its capability by failing or printing nothing. */
export async function verified(sandbox: Sandbox, adapter: Adapter, checks: Check[]): Promise<Check[]> {
  const verify = async (check: Check) => {
    const capability = CAPABILITIES.find((name) => name === check.name.replace(/-loaded$/, ""));
    const binding = capability && adapter.capabilities[capability];
    if (!binding?.verify || check.status !== "pass") return check;
    const { ready = "" } = binding;
    const outcome = await runInSandbox(sandbox, ["timeout", "60", "bash", "-c", binding.verify]);
    const said = outcome.stdout.trim();
    if (outcome.code === 0 && said && said.includes(ready)) return check;
    return fail(check.name, `the probe ${ready ? `was to print "${ready}", but ` : ""}${lastWords(outcome)}`);
  };
  return Promise.all(checks.map(verify));
}
