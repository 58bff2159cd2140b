import { dirname } from "node:path";
import { OmhError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import type { Repo } from "../core/session.ts";
import { shellCommand } from "../core/text.ts";
import { isTree, type Tree } from "../core/tree.ts";
import type { TrustInput } from "../profile/accepted.ts";
import { jsonOf } from "../profile/source.ts";
import { committedFile, firstPresent, insideCheckout } from "./committed.ts";
import type { DockerBuild } from "./dockerfile.ts";

const USUAL_PLACES = [".devcontainer/devcontainer.json", ".devcontainer.json"];
/** In the order in which they run. */
const CREATE_COMMANDS = ["onCreateCommand", "updateContentCommand", "postCreateCommand"];
const HONOURED = [
  "image",
  "build",
  "dockerFile",
  "context",
  "containerEnv",
  "forwardPorts",
  ...CREATE_COMMANDS,
];
const BUILD_KEYS = ["dockerfile", "context", "args", "target"];
/** These change nothing about a container. */
const INERT = ["$schema", "name"];
const UNSAFE = [
  ...["initializeCommand", "runArgs", "mounts", "workspaceMount", "privileged", "capAdd", "securityOpt"],
  ...["appPort", "containerUser", "remoteUser", "build.options"],
];
const OMH_SETS = /^(HOME|PATH|OMH_\w*)$/;

export interface Devcontainer {
  file: TrustInput;
  image?: string;
  build?: DockerBuild;
  env: Record<string, string>;
  setup: string[];
  ports: number[];
  notices: string[];
}

export const findDevcontainer = (repo: Repo): string | undefined => firstPresent(repo, USUAL_PLACES);

const isText = (value: unknown): value is string => typeof value === "string" && !value.includes("\0");
const inSandbox = (text: string) => text.replace(/\$\{containerWorkspaceFolder\}/g, GUEST.work);

/** A command is a line for a shell, a list of words, or a table of either. */
function commandsOf(value: unknown): string[] | undefined {
  if (isText(value)) return value.trim() ? [inSandbox(value)] : [];
  if (Array.isArray(value)) return value.every(isText) ? [shellCommand(value.map(inSandbox))] : undefined;
  if (!isTree(value)) return value == null ? [] : undefined;
  const all = Object.values(value).map(commandsOf);
  return all.every((commands) => commands !== undefined) ? all.flat() : undefined;
}

function portOf(value: unknown): number | undefined {
  const port = Number(/^(?:localhost:|127\.0\.0\.1:)?(\d+)$/.exec(String(value))?.[1]);
  return port >= 1 && port <= 65535 ? port : undefined;
}

function noticesOf(name: string, skipped: string[]): string[] {
  const unsafe = skipped.filter((key) => UNSAFE.includes(key));
  const others = skipped.filter((key) => !UNSAFE.includes(key));
  return [
    unsafe.length > 0 &&
      `${name}: never honoured, as they reach the host or widen the sandbox: ${unsafe.join(", ")}`,
    others.length > 0 && `${name}: not honoured: ${others.join(", ")}`,
  ].filter((notice) => notice !== false);
}

function locate(repo: Repo, setting: true | string): string {
  const name = setting === true ? (findDevcontainer(repo) ?? USUAL_PLACES[0] ?? "") : setting;
  return insideCheckout(repo, repo.root, name, "`devcontainer`");
}

export function readDevcontainer(repo: Repo, setting: true | string): Devcontainer {
  const path = locate(repo, setting);
  const file = committedFile(repo, path);
  const refuse = (fault: string): never => {
    throw new OmhError("invalid_settings", `${file.name}: ${fault}`, {
      remedy: "Correct it, or do without it: omh repo set devcontainer false",
    });
  };
  const table = (value: unknown, key: string): Tree =>
    isTree(value) ? value : value == null ? {} : refuse(`${key} must be an object`);
  const text = (value: unknown, key: string) =>
    isText(value) || value === undefined ? value : refuse(`\`${key}\` must be a string`);

  const json = table(jsonOf(file.content, path), "the file");
  const build = table(json.build, "`build`");
  const skipped = [
    ...Object.keys(json).filter((key) => ![...HONOURED, ...INERT].includes(key)),
    ...Object.keys(build).flatMap((key) => (BUILD_KEYS.includes(key) ? [] : `build.${key}`)),
  ];
  // A value such as ${localEnv:TOKEN} would take something of the host's into the sandbox.
  const variables = (value: unknown, key: string) =>
    Object.fromEntries(
      Object.entries(table(value, `\`${key}\``)).flatMap(([name, raw]) => {
        const given = inSandbox(text(raw, `${key}.${name}`) ?? "");
        if (/^[A-Za-z_]\w*$/.test(name) && !OMH_SETS.test(name) && !given.includes("${"))
          return [[name, given]];
        skipped.push(`${key}.${name}`);
        return [];
      }),
    );
  const forwarded = json.forwardPorts ?? [];
  const ports: unknown[] = Array.isArray(forwarded) ? forwarded : refuse("`forwardPorts` must be a list");
  skipped.push(...ports.flatMap((port) => (portOf(port) ? [] : `forwardPorts ${JSON.stringify(port)}`)));

  const beside = (name: string) => insideCheckout(repo, dirname(path), name, file.name);
  const dockerfile = text(build.dockerfile ?? json.dockerFile, "build.dockerfile");
  const image = text(json.image, "image");
  if (!dockerfile && !image)
    refuse("omh needs `image` or `build.dockerfile`, and does not read `dockerComposeFile`");
  if (image && !/^\w[\w./:@-]*$/.test(image)) refuse("`image` is not an image reference");
  const source = dockerfile
    ? {
        build: {
          dockerfile: beside(dockerfile),
          context: beside(text(build.context ?? json.context, "build.context") ?? "."),
          args: variables(build.args, "build.args"),
          target: text(build.target, "build.target"),
        },
      }
    : { image };
  return {
    ...{ file, ...source },
    env: variables(json.containerEnv, "containerEnv"),
    setup: CREATE_COMMANDS.flatMap((key) => commandsOf(json[key]) ?? refuse(`\`${key}\` is not a command`)),
    ports: ports.flatMap((port) => portOf(port) ?? []),
    notices: noticesOf(file.name, skipped),
  };
}
