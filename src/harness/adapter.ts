import { dirname, join } from "node:path";
import type * as z from "zod/mini";
import { digest } from "../core/digest.ts";
import { OmhError, UsageError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import { dataFiles } from "../profile/shipped-data.ts";
import { readSource, tomlOf } from "../profile/source.ts";
import { adapterNames } from "./names.ts";
import { type AdapterData, adapterSchema } from "./schema.ts";

export interface Adapter extends AdapterData {
  /** The TOML file that it came from. */
  file: string;
  /** Changes when that file, or its plugin, does. */
  fingerprint: string;
  /** The text of the hook plugin, if it has one. */
  pluginSource?: string;
}

const REMEDY = "Correct the file; docs/adapters.md describes every key.";

function describe(issue: z.core.$ZodIssue): string {
  const key = (...more: PropertyKey[]) => `\`${[...issue.path, ...more].join(".")}\``;
  if (issue.code === "unrecognized_keys")
    return `unknown key ${issue.keys.map((one) => key(one)).join(", ")}`;
  if (issue.code === "invalid_value") return `${key()} must be one of ${issue.values.join(", ")}`;
  if (issue.code === "invalid_key") return `${key()} ${issue.issues[0]?.message}`;
  if (issue.code === "invalid_union") return `${key()} must be a string or a list of strings`;
  if (issue.code !== "invalid_type") return `${key()} ${issue.message}`;
  const expected = { array: "list", object: "table", record: "table" }[String(issue.expected)];
  return issue.input === undefined
    ? `${key()} is missing`
    : `${key()} must be a ${expected ?? issue.expected}`;
}

function pluginOf(data: AdapterData, file: string): string | undefined {
  const hooks = data.capabilities.hooks;
  if (hooks?.render !== "plugin") return undefined;
  const { plugin = "" } = hooks;
  const source =
    plugin && (readSource(join(dirname(file), plugin)) ?? readSource(shipped("adapters", plugin)));
  if (source) return source;
  throw new OmhError(
    "invalid_settings",
    `${file}: \`capabilities.hooks.plugin\` must name a file beside the adapter`,
    {
      remedy: REMEDY,
    },
  );
}

/** The user's adapter of that name, or else the shipped one. */
export function loadAdapter(name: string): Adapter {
  const file = dataFiles("adapters").get(name);
  if (!file) {
    throw new UsageError(`there is no harness called ${name}`, `Choose one of ${adapterNames().join(", ")}.`);
  }
  const text = readSource(file) ?? "";
  const { data, error } = adapterSchema().safeParse(tomlOf(text, file), { reportInput: true });
  if (error)
    throw new OmhError("invalid_settings", `${file}: ${error.issues.map(describe).join("; ")}`, {
      remedy: REMEDY,
    });
  if (data.name !== name) {
    throw new OmhError(
      "invalid_settings",
      `${file}: \`name\` is ${data.name}, but the file is named for ${name}`,
      {
        remedy: `Set name = "${name}", or rename the file to ${data.name}.toml.`,
      },
    );
  }
  const pluginSource = pluginOf(data, file);
  return { ...data, file, pluginSource, fingerprint: digest(text + (pluginSource ?? "")) };
}
