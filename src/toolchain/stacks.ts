import { OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import type { Repo } from "../core/session.ts";
import { inCheckout, requireInside } from "../profile/checkout.ts";
import { filesIn } from "../profile/entries.ts";
import type { Settings } from "../profile/settings-schema.ts";
import { dataFiles } from "../profile/shipped-data.ts";
import { readSource, tomlOf } from "../profile/source.ts";
import type { Project } from "./project.ts";
import { type Stack, stackSchema } from "./stack-schema.ts";

const REMEDY = "Correct the file; docs/toolchains.md describes every key.";

export function parseStack(name: string, path: string): Stack {
  const { data, error } = stackSchema().safeParse(tomlOf(readSource(path) ?? "", path));
  const refuse = (fault: string) => new OmhError("invalid_settings", `${path}: ${fault}`, { remedy: REMEDY });
  if (error) {
    const faults = error.issues.map((issue) =>
      issue.code === "unrecognized_keys"
        ? `unknown key \`${[...issue.path, issue.keys[0]].join(".")}\``
        : `\`${issue.path.join(".")}\` is missing or not valid`,
    );
    throw refuse(faults.join("; "));
  }
  if (data.name !== name) throw refuse(`\`name\` is ${data.name}, but the file is named for ${name}`);
  const conditions = [data.provide, data.setup, data.checks, data.format].flatMap((entries) =>
    (entries ?? []).flatMap((entry) => entry.if ?? []),
  );
  const unknown = conditions.find((sign) => !data.signs?.[sign.replace(/^!/, "")]);
  if (unknown) throw refuse(`\`if\` names ${unknown}, which is not in [signs]`);
  return data;
}

export function repoStackFiles(repo: Repo): { name: string; path: string }[] {
  const files = filesIn(inCheckout(repo, "stacks"), ".toml");
  for (const { path } of files) requireInside(repo, path);
  return files;
}

function stackFiles(repo: Repo): Map<string, string> {
  const files = dataFiles("stacks");
  for (const { name, path } of repoStackFiles(repo)) {
    if (files.has(name)) {
      throw new OmhError(
        "invalid_settings",
        `${path}: a repository can add a stack, but not replace ${name}`,
        {
          remedy: "Give it another name. To leave out one of the other's tools, use [provision].",
        },
      );
    }
    files.set(name, path);
  }
  return files;
}

/** The stacks whose marker is in the project, or one of whose tools `[provision]` turns on. */
export function stacksOf(repo: Repo, project: Project, { provision }: Settings): Stack[] {
  const applies = ({ name, marker }: Stack) =>
    [marker].flat().some(project.has) ||
    Object.entries(provision).some(([key, on]) => on && key.startsWith(`${name}/`));
  return [...stackFiles(repo)].flatMap(([name, path]) => {
    if (!path.startsWith(shipped("base-set"))) return [parseStack(name, path)].filter(applies);
    // Every launch comes this way, so a shipped stack that does not apply is parsed only as far as its marker.
    const text = readSource(path) ?? "";
    const head = text.slice(0, text.indexOf("\n\n"));
    return applies(tomlOf(head, path) as Stack) ? [tomlOf(text, path) as Stack] : [];
  });
}
