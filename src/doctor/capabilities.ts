import { plural } from "../core/text.ts";
import type { Activity } from "../harness/activity.ts";
import type { Adapter } from "../harness/adapter.ts";
import { type Dropped, droppedNotices } from "../harness/fit.ts";
import { CAPABILITIES, type Capability } from "../profile/capabilities.ts";
import type { McpServer } from "../profile/types.ts";
import type { ServerReport } from "../sandbox/protocol/replies.ts";
import { CANARY, type Canaries } from "./canaries.ts";
import { type Check, fail, pass, skip } from "./check.ts";
import { lastWords, type Trial } from "./trial.ts";

export interface Evidence {
  adapter: Adapter;
  canaries: Canaries;
  trial: Trial;
  activity: Activity;
  dropped: Dropped[];
}

function arrived({ trial, canaries }: Evidence, route: string, suffix = ""): boolean {
  return trial.requests.some(({ text }) => text.includes(canaries.word(route) + suffix));
}

export function harnessCheck({ adapter, trial }: Evidence): Check {
  const { name, version, file } = adapter;
  const [first] = trial.requests;
  const wanted = adapter["stand-in"]?.protocol;
  const remedy = `Check \`args\` and \`stand-in\` in ${file}.`;
  if (!first) return fail("harness", `${name} never called the model. It ${lastWords(trial)}\n${remedy}`);
  if (trial.code !== 0) return fail("harness", `${name} ${lastWords(trial)}\n${remedy}`);
  if (first.protocol !== wanted) {
    return fail("harness", `${name} spoke ${first.protocol}, and its adapter says ${wanted}\n${remedy}`);
  }
  return pass(
    "harness",
    `${name} ${version} sent the stand-in model ${plural(trial.requests.length, "request")}`,
  );
}

/** Each thing that a hook can do, and whether it was seen to happen. */
function hookFaults(evidence: Evidence): string[] {
  const { activity, dropped } = evidence;
  const ran = (name: string) => Boolean(activity.hooks[`${CANARY}-${name}`]?.fired);
  const parts: [name: string, happened: boolean, fault: string][] = [
    ["refuse", !arrived(evidence, "forbidden"), "a refused command ran"],
    ["refuse", arrived(evidence, "refuse"), "no refusal reached the model"],
    ["session-start", arrived(evidence, "session-start"), "no text from session-start arrived"],
    ["before-tool", arrived(evidence, "before-tool"), "no text from before-tool arrived"],
    ["after-tool", arrived(evidence, "after-tool"), "no text from after-tool arrived"],
    ["run", ran("run"), "nothing ran after a tool"],
    ["turn-end", ran("turn-end"), "nothing ran at the end of the turn"],
  ];
  const expected = parts.filter(([name]) => !dropped.some((one) => one.name === `${CANARY}-${name}`));
  return expected.flatMap(([, happened, fault]) => (happened ? [] : [fault]));
}

function faultsOf(evidence: Evidence, capability: Capability): string[] {
  if (evidence.trial.requests.length === 0) return ["the model received nothing"];
  if (capability === "hooks") return hookFaults(evidence);
  const canRunCommand = evidence.adapter.args["headless-command"];
  const route = capability === "commands" && !canRunCommand ? "command-listed" : capability;
  if (!arrived(evidence, route)) return ["its canary never reached the model"];
  return capability === "mcp" && !arrived(evidence, route, "_agent") ? ["a server lost its environment"] : [];
}

export function capabilityChecks(evidence: Evidence): Check[] {
  const { adapter } = evidence;
  return CAPABILITIES.map((capability) => {
    const binding = adapter.capabilities[capability];
    if (!binding) return skip(capability, `${adapter.name} has no ${capability}`);
    const faults = faultsOf(evidence, capability);
    if (faults.length > 0) {
      const remedy = `Check \`capabilities.${capability}\` in ${adapter.file}.`;
      return fail(capability, `${binding.path} is in place, but ${faults.join(", ")}\n${remedy}`);
    }
    return pass(capability, `${binding.path} ${capability === "hooks" ? "fired" : "reached the model"}`);
  });
}

/** What the harness cannot express is no failure, but the user should know of it. */
export function droppedChecks({ adapter, dropped }: Evidence): Check[] {
  const real = dropped.filter(({ name }) => !name.startsWith(CANARY));
  return real.length > 0 ? [skip("dropped", droppedNotices(adapter.name, real).join("\n"))] : [];
}

/** The project's files each end with their own canary, and with one that they share. */
export function projectRulesCheck({ adapter, trial, canaries }: Evidence, files: string[]): Check {
  const name = "project-rules";
  if (!adapter.capabilities.rules) return skip(name, `${adapter.name} has no rules`);
  const request = trial.requests.find(({ tools }) => tools.length > 0)?.text ?? "";
  const times = (file: string) => request.split(canaries.word(file.slice(0, -3))).length - 1;
  const faults = files.filter((file) => times(file) !== 1);
  if (faults.length === 0) return pass(name, `${files.join(" and ")} reached the model once`);
  const counts = faults.map((file) => `${file} reached the model ${plural(times(file), "time")}`);
  return fail(name, `${counts.join(", ")}\nCheck \`capabilities.rules.project\` in ${adapter.file}.`);
}

function serverCheck({ name, tools, error, needsLogin }: ServerReport): Check {
  const row = `mcp/${name}`;
  if (needsLogin) return skip(row, `it answers, and wants a login: omh auth mcp ${name}`);
  if (error)
    return fail(
      row,
      `${error}\nRepair it with \`omh config edit mcp\`, or leave it out: omh unuse mcp ${name}`,
    );
  const shown = tools.length > 5 ? [...tools.slice(0, 5), "..."] : tools;
  return pass(row, [plural(tools.length, "tool"), shown.join(", ")].filter(Boolean).join(": "));
}

export function serverChecks(evidence: Evidence, own: McpServer[], reports: ServerReport[]): Check[] {
  const { adapter } = evidence;
  const name = "mcp-loaded";
  if (!adapter.capabilities.mcp) return [skip(name, `${adapter.name} has no mcp`)];
  const ownReports = reports.filter((report) => own.some((server) => server.name === report.name));
  const rows = ownReports.map(serverCheck);
  const broken = rows.filter(({ status }) => status === "fail").map((row) => row.name);
  if (!arrived(evidence, "mcp"))
    return [fail(name, `${adapter.name} offered the model no server's tools`), ...rows];
  if (broken.length > 0) return [fail(name, `${broken.join(", ")} did not start`), ...rows];
  const yours = own.length > 0 ? `, and ${plural(own.length, "server")} of yours answered` : "";
  return [pass(name, `${adapter.name} started a server and offered its tool${yours}`), ...rows];
}
