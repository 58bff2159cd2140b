import {
  CAPABILITIES,
  type Capability,
  SWITCHABLE_FEATURES,
  type SwitchableFeature,
} from "./capabilities.ts";
import { always, type Definition, define, type Level } from "./definition.ts";
import { JOB_DEFINITIONS, type JobSettings } from "./job-settings.ts";
import { DURATION, defaultMemoryBytes, parseBytes, SIZE } from "./quantities.ts";
import * as is from "./value-types.ts";
import { hostVariableOf } from "./variables.ts";

/** The settings that won, under their names in the TOML files, with defaults filled in. */
export interface Settings extends JobSettings {
  account?: string;
  approvals: "off" | "ask";
  carry_in: string[];
  scan_ignore: string[];
  history: "none" | "trunk";
  /** Undefined means derived from the project, as does an undefined `setup`. */
  checks?: string[];
  setup?: string[];
  network: "listed" | "open" | "none";
  allow_hosts: string[];
  ports: number[];
  /** An absolute path. */
  ca_cert?: string;
  packages: string[];
  base_image?: string;
  dockerfile?: string;
  devcontainer?: boolean | string;
  services: string[];
  sandbox_memory?: string;
  sandbox_cpus?: number;
  sandbox_pids: number;
  sandbox_runtime: string;
  idle_timeout: string;
  runtime: "auto" | "docker" | "podman";
  persistence: "dtach" | "none";
  notify: "bell" | "desktop" | "off";
  use: Record<Capability, string[]>;
  omh: Record<SwitchableFeature, boolean>;
  env: Record<string, string>;
  harness: Record<string, Record<string, unknown>>;
  provision: Record<string, boolean>;
  mcp: Record<string, { env: Record<string, string> }>;
}

const whenAdding = {
  widens: (list: unknown[], replaced: unknown[] = []) =>
    new Set([...replaced, ...list]).size > new Set(replaced).size,
  widensWhen: "when it adds an item",
};
const whenLooser = (...order: string[]) => ({
  widens: (value: string, replaced = "") => order.indexOf(value) > order.indexOf(replaced),
  widensWhen: "when it is looser than yours",
});
const whenHigher = {
  widens: (value: number, replaced = Number.POSITIVE_INFINITY) => value > replaced,
  widensWhen: "when it is higher than yours",
};

const NAME = /^[^\s/\\.-][^/\\]*$/;
const STEERS_TRAFFIC =
  /PROXY|BASE_URL|API_BASE|ENDPOINT|REGISTRY|INDEX|^(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|KIMI|MOONSHOT|OPENCODE)_/i;
const named = (placeholder: string): Level => ({ placeholder, pattern: NAME, expects: "one path component" });
const VARIABLE: Level = {
  placeholder: "NAME",
  pattern: /^(?!(?:HOME|PATH|OMH_\w*)$)[A-Za-z_]\w*$/,
  expects: "letters, digits and _, and not HOME, PATH or OMH_*, which omh sets",
};

const SESSION_DEFINITIONS: Record<Exclude<keyof Settings, keyof JobSettings>, Definition> = {
  account: define({
    about: "The login that pays for this checkout's sessions.",
    type: is.text("the name of a login", NAME),
    unset: "your only login",
    ...always,
  }),
  approvals: define({
    about: "Whether the harness asks before it runs a tool. The sandbox is what makes off safe.",
    type: is.oneOf("off", "ask"),
    fallback: "off",
    ...whenLooser("ask", "off"),
  }),
  carry_in: define({
    about: "Untracked files and folders to copy into each session. Their contents can never be committed.",
    type: is.listOf(is.text("paths inside the checkout")),
    fallback: [],
    ...whenAdding,
  }),
  scan_ignore: define({
    about:
      "Keys in carried files whose values are no secret, so that they are neither masked nor kept out of commits.",
    type: is.listOf(is.text("key names")),
    fallback: [],
    ...whenAdding,
  }),
  history: define({
    about: "Whether a new session's git has the history of trunk and of its base, or is a shallow clone.",
    type: is.oneOf("none", "trunk"),
    fallback: "trunk",
    ...whenLooser("none", "trunk"),
  }),
  checks: define({
    about: "Commands that must pass in the sandbox before its work is committed.",
    type: is.commands,
    unset: "derived from the project",
  }),
  setup: define({
    about: "Commands that run once in the sandbox of each new session, such as npm ci.",
    type: is.commands,
    unset: "derived from the project",
  }),
  network: define({
    about: "What the sandbox can reach: the listed hosts through the gateway, everything, or nothing.",
    type: is.oneOf("listed", "open", "none"),
    fallback: "listed",
    ...whenLooser("none", "listed", "open"),
  }),
  allow_hosts: define({
    about: "Hosts that the sandbox may reach besides the harness's own and the project's registries.",
    type: is.listOf(
      is.text(
        "hosts, such as example.com, *.example.com or localhost:5432",
        /^(?:(?:\*\.)?[^\s/:*@?#,[\]]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?$/,
      ),
    ),
    fallback: [],
    ...whenAdding,
  }),
  ports: define({
    about: "Ports in the sandbox to forward to your loopback.",
    type: is.listOf(is.number("port numbers", 1, 65535, true)),
    fallback: [],
    ...whenAdding,
  }),
  ca_cert: define({
    about: "A private certificate authority for image builds, the gateway and the sandbox to trust.",
    type: is.text("the path of a PEM file"),
    ...always,
  }),
  packages: define({
    about: "System packages to add to the image, since the agent is not root.",
    type: is.listOf(is.text("Debian package names", /^[a-z0-9][a-z0-9+.:=~-]+$/)),
    fallback: [],
    ...whenAdding,
  }),
  base_image: define({
    about: "An image to build the sandbox on.",
    type: is.text("an image reference, such as ubuntu:24.04", /^\w[\w./:@-]*$/),
    unset: "omh's Debian image",
    ...always,
  }),
  dockerfile: define({
    about: "A Dockerfile to build the sandbox on.",
    type: is.text("a path inside the checkout"),
    ...always,
  }),
  devcontainer: define({
    about: "Whether to build the sandbox from the repository's devcontainer.json, or which one.",
    type: is.booleanOr(is.text("a path inside the checkout")),
    widens: (value) => value !== false,
    widensWhen: "unless it is false",
  }),
  services: define({
    about: "Services from the repository's compose file. Each session gets its own, on its localhost.",
    type: is.listOf(is.text("service names", /^[\w.-]+$/)),
    fallback: [],
    ...whenAdding,
  }),
  sandbox_memory: define({
    about: "The most memory that one sandbox may use.",
    type: is.text("a size, such as 512m or 4g", new RegExp(`(?=^[0.]*[1-9])${SIZE.source}`)),
    unset: "three quarters of the machine's",
    ...whenHigher,
    widens: (value, replaced) => parseBytes(value) > (replaced ? parseBytes(replaced) : defaultMemoryBytes()),
  }),
  sandbox_cpus: define({
    about: "The most processor cores that one sandbox may use.",
    type: is.number("a number of cores, such as 1.5", 0.01, 4096),
    unset: "no limit",
    ...whenHigher,
  }),
  sandbox_pids: define({
    about: "The most processes and threads that one sandbox may have.",
    type: is.number("a whole number from 32 to 4194304", 32, 4_194_304, true),
    fallback: 4096,
    ...whenHigher,
  }),
  sandbox_runtime: define({
    about: "The engine's runtime for sandboxes, such as runsc, which gives each a kernel of its own.",
    type: is.text("the name of one of the engine's runtimes, or default", /^\w[\w.-]*$/),
    fallback: "default",
    ...always,
  }),
  idle_timeout: define({
    about: "How long a session may be idle before a launch stops its sandbox. Its work stays.",
    type: is.text("a time, such as 90s, 30m, 2h or 1d, or off", DURATION),
    fallback: "2h",
  }),
  runtime: define({
    about: "The container engine to use.",
    type: is.oneOf("auto", "docker", "podman"),
    fallback: "auto",
    ...always,
  }),
  persistence: define({
    about: "Whether the harness keeps running when its terminal closes.",
    type: is.oneOf("dtach", "none"),
    fallback: "dtach",
  }),
  notify: define({
    about: "How you are told that an agent is waiting.",
    type: is.oneOf("bell", "desktop", "off"),
    fallback: "bell",
  }),
  use: define({
    about: 'Which catalogue entries sessions get. "*" is all of them, and [] is none.',
    type: is.listOf(is.text('entry names, or "*"')),
    levels: [{ names: CAPABILITIES }],
    fallback: ["*"],
    // A server brings its tokens and its host into the sandbox.
    widens: (names, replaced = [], [, capability]) =>
      capability === "mcp" && !replaced.includes("*") && whenAdding.widens(names, replaced),
    widensWhen: "when it selects an MCP server that you left out",
  }),
  omh: define({
    about: "Switches one of omh's features: its server, hooks and rules together.",
    type: is.boolean,
    levels: [{ names: SWITCHABLE_FEATURES }],
    fallback: true,
  }),
  env: define({
    about: "A variable in the sandbox. One passed on from your environment counts as a carried secret.",
    type: is.variableValue,
    levels: [VARIABLE],
    widens: (value, _, [, name = ""]) => hostVariableOf(value) !== undefined || STEERS_TRAFFIC.test(name),
    widensWhen: "when it is passed on, or names a proxy, endpoint, registry or model provider",
  }),
  harness: define({
    about: "One of a harness's own settings, such as its model. What omh renders goes on top.",
    type: is.anyValue,
    levels: [named("harness"), { placeholder: "key", pattern: /./, expects: "a name" }],
    nests: true,
    ...always,
  }),
  provision: define({
    about: "Whether one of a stack's tools is installed in the image.",
    type: is.boolean,
    levels: [
      { placeholder: "stack/tool", pattern: /^[^/\s]+\/[^/\s]+$/, expects: "a stack, a slash and a tool" },
    ],
    unset: "detected",
    widens: (value) => value,
    widensWhen: "when it is true",
  }),
  mcp: define({
    about: "A variable for one of your MCP servers, such as a token for this checkout alone.",
    type: is.variableValue,
    levels: [
      named("server"),
      { names: ["env"] },
      { ...VARIABLE, pattern: /^[A-Za-z_]\w*$/, expects: "letters, digits and _" },
    ],
    ...always,
  }),
};

/** By key. One with dots in it, such as `daemon.workers`, lies in a table whose keys each have their own type. */
export const DEFINITIONS: Record<string, Definition> = { ...SESSION_DEFINITIONS, ...JOB_DEFINITIONS };

export function definitionOf(key: string): Definition | undefined {
  return Object.hasOwn(DEFINITIONS, key) ? DEFINITIONS[key] : undefined;
}

/** The key whose definition governs `path`. */
export function governingKey(path: readonly string[]): string | undefined {
  const keys = path.map((_, index) =>
    path
      .slice(0, index + 1)
      .map((name) => name.replaceAll(".", " "))
      .join("."),
  );
  return keys.find(definitionOf);
}

/** The keys in a table such as `[daemon]`. */
export function keysBelow(path: readonly string[]): string[] {
  const prefix = `${path.join(".")}.`;
  return Object.keys(JOB_DEFINITIONS).filter((key) => key.startsWith(prefix));
}
