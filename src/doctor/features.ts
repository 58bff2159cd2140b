import { GRAPH_PROGRAM } from "../graph/container.ts";
import { GUEST_NOTES, layersIn } from "../memory/store/places.ts";
import { type Check, type Examination, fail, pass, skip } from "./check.ts";
import { probe } from "./probes.ts";

interface Feature {
  name: string;
  tools: string[];
  /** A command that does the feature's real work in the sandbox, and what it then prints. */
  command: string[];
  ready: string;
  proof: string;
}

const CODEGRAPH: Feature = {
  name: "codegraph",
  tools: ["codegraph_explore", "codegraph_search", "codegraph_callers"],
  command: [GRAPH_PROGRAM, "self-test"],
  ready: "probeCaller",
  proof: "a sample was indexed and its caller found",
};

const RECALL = {
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "recall", arguments: { question: "doctor" } },
};

const MEMORY: Feature = {
  name: "memory",
  tools: ["recall", "remember"],
  command: [
    ...[
      "bash",
      "-ec",
      'rm "$(mktemp -p "$1" .doctor.XXXXXX)"; /omh/bin/on-demand memory <<<"$2" | jq -er "$3"',
      "-",
    ],
    ...[layersIn(GUEST_NOTES).local.root, JSON.stringify(RECALL)],
    'if .result.content and (.result.isError | not) then "answered" else error end',
  ],
  ready: "answered",
  proof: "recall answers and the local layer is writable",
};

async function featureCheck(
  { name, tools, command, ready, proof }: Feature,
  { sandbox, servers, requests }: Examination,
): Promise<Check> {
  const { profile, adapter } = sandbox.input;
  if (!profile.features.includes(name)) return skip(name, `it is off here: omh why ${name}`);
  if (!adapter?.capabilities.mcp) return skip(name, `${adapter?.name} has no mcp`);
  const broken = (fault: string) =>
    fail(name, `${fault}\nReinstall omh, or do without: omh repo disable ${name}`);
  const [worked, reports, sent] = await Promise.all([
    probe(sandbox, name, command, ready),
    servers,
    requests,
  ]);
  const report = reports.find((server) => server.name === name);
  if (!report || report.error)
    return broken(`its server did not start: ${report?.error ?? "it is not in the profile"}`);
  const missing = tools.filter((tool) => !report.tools.includes(tool));
  if (missing.length > 0) return broken(`its server lacks ${missing.join(", ")}`);
  if (worked.status !== "pass") return broken(worked.detail);
  // omp leaves the server's name out when the tool's begins with it.
  const offered = new RegExp(`(${name}\\w*?[_.:/]|mcp__)${tools[0]}|"name":"${tools[0]}"`);
  if (!sent.some(({ text }) => offered.test(text)))
    return broken(`${adapter.name} did not offer its tools to the model`);
  return pass(name, `its tools reached the model; ${proof}`);
}

export const graphCheck = (examination: Examination): Promise<Check> => featureCheck(CODEGRAPH, examination);
export const memoryCheck = (examination: Examination): Promise<Check> => featureCheck(MEMORY, examination);
