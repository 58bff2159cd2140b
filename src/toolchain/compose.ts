import { parse } from "yaml";
import { messageOf, OmhError } from "../core/errors.ts";
import { isTree, mapStrings, type Tree } from "../core/tree.ts";
import type { TrustInput } from "../profile/accepted.ts";
import { didYouMean } from "../profile/suggest.ts";

/** The part of a compose service that is safe to run beside a sandbox. */
export interface Service {
  name: string;
  image: string;
  env: Record<string, string>;
  entrypoint?: string[] | undefined;
  command?: string[] | undefined;
  user?: string | undefined;
  workdir?: string | undefined;
  /** Folders whose contents outlive the container. */
  volumes: string[];
  /** Where it listens. Nothing is published. */
  ports: number[];
  healthcheck?: string[] | undefined;
  /** What the file asks for and omh leaves out. */
  skipped: string[];
}

const READ = [
  ...["image", "environment", "entrypoint", "command", "user", "working_dir", "volumes", "healthcheck"],
  ...["ports", "expose"],
];
/** These mean nothing for a container that shares the sandbox's network and life. */
const INERT = ["container_name", "restart", "networks", "hostname", "labels", "logging", "profiles"];
const VARIABLE = /\$(?:\$|(\w+)|\{(\w+)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})/g;

/** Compose's `${NAME:-default}`, from `variables` alone: the host's environment and `.env` stay out. */
export function interpolate(text: string, variables: Map<string, string>, unset: Set<string>): string {
  return text.replace(VARIABLE, (_, bare, braced, colon, operator, other = "") => {
    const name: string | undefined = bare ?? braced;
    if (name === undefined) return "$";
    const value = variables.get(name);
    const isSet = colon ? Boolean(value) : value !== undefined;
    if (operator === "+") return isSet ? interpolate(other, variables, unset) : "";
    if (operator === "-" && !isSet) return interpolate(other, variables, unset);
    if (!isSet) unset.add(name);
    return value ?? "";
  });
}

/** A command given as one string is split as a shell would, with nothing expanded. */
export function wordsOf(value: unknown): string[] | undefined {
  if (Array.isArray(value)) return value.map(String);
  if (typeof value !== "string") return undefined;
  const words = value.match(/(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+/gs) ?? [];
  return words.map((word) =>
    word.replace(
      /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/gs,
      (_, single, double, escaped) => single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped,
    ),
  );
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown) => (value == null ? undefined : String(value));

function environmentOf(value: unknown, variables: Map<string, string>, unset: Set<string>): Service["env"] {
  const pairs = isTree(value)
    ? Object.entries(value)
    : listOf(value).map((item) => String(item).split(/=(.*)/s));
  return Object.fromEntries(
    pairs.flatMap(([name = "", given]) => {
      const text = textOf(given) ?? variables.get(name);
      if (text === undefined) unset.add(name);
      return text === undefined ? [] : [[name, text]];
    }),
  );
}

function volumeOf(entry: unknown): { target: string; fromHost: boolean } {
  if (isTree(entry)) return { target: String(entry.target), fromHost: entry.type === "bind" };
  const [source = "", target] = String(entry).split(":");
  return { target: target ?? source, fromHost: target !== undefined && !/^\w[\w.-]*$/.test(source) };
}

function healthcheckOf(value: unknown): string[] | undefined {
  if (!isTree(value) || value.disable) return undefined;
  const [kind, ...words] =
    typeof value.test === "string" ? ["CMD-SHELL", value.test] : listOf(value.test).map(String);
  if (kind === "CMD-SHELL") return ["sh", "-c", words.join(" ")];
  return kind === "CMD" ? words : undefined;
}

function serviceOf(name: string, raw: Tree, variables: Map<string, string>): Service {
  const unset = new Set<string>();
  const read = Object.fromEntries(READ.map((key) => [key, raw[key]]));
  const fields = mapStrings(read, (text) => interpolate(text, variables, unset));
  const env = environmentOf(fields.environment, variables, unset);
  const volumes = listOf(fields.volumes).map(volumeOf);
  const ports = [...listOf(fields.ports), ...listOf(fields.expose)].map((entry) =>
    Number(isTree(entry) ? entry.target : /(\d+)(?:\/tcp)?$/.exec(String(entry))?.[1]),
  );
  // `[env]` can change without the user's yes, so it has no say in which image is pulled.
  const image = interpolate(String(raw.image), new Map(), unset);
  return {
    ...{ name, env, image },
    entrypoint: wordsOf(fields.entrypoint),
    command: wordsOf(fields.command),
    user: textOf(fields.user),
    workdir: textOf(fields.working_dir),
    volumes: volumes.flatMap(({ target, fromHost }) => (fromHost ? [] : target)),
    ports: ports.filter(Number.isInteger),
    healthcheck: healthcheckOf(fields.healthcheck),
    skipped: [
      ...Object.keys(raw).filter((key) => ![...READ, ...INERT].includes(key) && !key.startsWith("x-")),
      ...volumes.flatMap(({ target, fromHost }) => (fromHost ? `the host mount at ${target}` : [])),
      ...[...unset].map((variable) => `$${variable} (not in [env])`),
    ],
  };
}

export function composeService(file: TrustInput, name: string, variables: Map<string, string>): Service {
  let document: unknown;
  try {
    document = parse(file.content, { merge: true, logLevel: "error" });
  } catch (error) {
    throw new OmhError(
      "invalid_settings",
      `${file.name} is not valid YAML: ${messageOf(error).split(/:?\n/)[0]}`,
    );
  }
  const services = isTree(document) && isTree(document.services) ? document.services : {};
  const [names, raw] = [Object.keys(services), services[name]];
  if (!names.includes(name) || !isTree(raw)) {
    throw new OmhError("invalid_settings", `${file.name} has no service called ${name}`, {
      remedy: `${didYouMean(name, names)}It has: ${names.join(", ") || "none"}.`,
    });
  }
  if (typeof raw.image === "string") return serviceOf(name, raw, variables);
  throw new OmhError(
    "invalid_settings",
    `${file.name}: ${name} has no \`image\`, and omh does not build services`,
    {
      remedy: "Build it yourself, and name the result as its `image`.",
    },
  );
}
