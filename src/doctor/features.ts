import { isOmhError, OmhError } from "../core/errors.ts";
import { GUEST_NOTES, layersIn } from "../memory/store/places.ts";
import { BUSY_REMEDY, call, type Guest } from "../sandbox/call.ts";
import { guestOf } from "../sandbox/run.ts";
import { type Check, type Examination, fail, failure, pass, skip } from "./check.ts";
import { PROBE_OPTIONS } from "./probes.ts";

interface Feature {
  name: string;
  tools: string[];
  /** Does the feature's real work in the sandbox, and says what that proved. It throws if the work fails. */
  prove(guest: Guest): Promise<string>;
}

const CODEGRAPH: Feature = {
  name: "codegraph",
  tools: ["codegraph_explore", "codegraph_search", "codegraph_callers"],
  async prove(guest) {
    const callers = await call(guest, "probeGraph", {}, PROBE_OPTIONS);
    if (callers.includes("probeCaller")) return "a sample was indexed and its caller found";
    throw new OmhError("sandbox_failed", "a sample was indexed, but its caller was not found", {
      evidence: callers,
    });
  },
};

const MEMORY: Feature = {
  name: "memory",
  tools: ["recall", "remember"],
  prove: (guest) => call(guest, "probeMemory", { folder: layersIn(GUEST_NOTES).local.root }, PROBE_OPTIONS),
};

async function featureCheck(
  { name, tools, prove }: Feature,
  { sandbox, servers, requests }: Examination,
): Promise<Check> {
  const { profile, adapter } = sandbox.input;
  if (!profile.features.includes(name)) return skip(name, `it is off here: omh why ${name}`);
  if (!adapter?.capabilities.mcp) return skip(name, `${adapter?.name} has no mcp`);
  const broken = (fault: string) =>
    fail(name, `${fault}\nReinstall omh, or do without: omh repo disable ${name}`);
  const [worked, reports, sent] = await Promise.all([
    prove(guestOf(sandbox)).then(
      (proof) => pass(name, proof),
      (error) =>
        isOmhError(error) && error.code === "timed_out"
          ? failure(name, error)
          : broken(failure(name, error).detail),
    ),
    servers,
    requests,
  ]);
  const report = reports.find((server) => server.name === name);
  if (report?.timedOut) return fail(name, `its server gave no answer in time\n${BUSY_REMEDY}`);
  if (!report || report.error)
    return broken(`its server did not start: ${report?.error ?? "it is not in the profile"}`);
  const missing = tools.filter((tool) => !report.tools.includes(tool));
  if (missing.length > 0) return broken(`its server lacks ${missing.join(", ")}`);
  if (worked.status !== "pass") return worked;
  // omp leaves the server's name out when the tool's begins with it.
  const offered = new RegExp(`(${name}\\w*?[_.:/]|mcp__)${tools[0]}|"name":"${tools[0]}"`);
  if (!sent.some(({ text }) => offered.test(text)))
    return broken(`${adapter.name} did not offer its tools to the model`);
  return pass(name, `its tools reached the model; ${worked.detail}`);
}

export const graphCheck = (examination: Examination): Promise<Check> => featureCheck(CODEGRAPH, examination);
export const memoryCheck = (examination: Examination): Promise<Check> => featureCheck(MEMORY, examination);
