import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { context } from "../../core/context.ts";
import { messageOf, OmhError } from "../../core/errors.ts";
import { readUntrusted } from "../../core/untrusted.ts";

/** A note's `invalidated_by`: what would make it untrue. */
export type Trigger =
  { kind: "file"; path: string; hash: string } | { kind: "image" | "base" | "symbol"; value: string };

export const TRIGGER_FORMS = "file:<path>@<hash>, symbol:<name>, image:<digest> or base:<version>";

/** What a trigger is checked against. An image is unknown until the first launch. */
export interface Present {
  /** The checkout, or a sandbox's /work. */
  project: string;
  base: string | undefined;
  image: string | undefined;
}

export type Freshness = { state: "fresh" } | { state: "stale" | "unknown"; reason: string };

const staysInside = (path: string) => path.split("/").every((part) => part !== "" && part !== "..");

export function parseTrigger(text: string): Trigger | undefined {
  const [, path, hash] = /^file:(\P{Cc}+)@([0-9a-f]{7,40})$/u.exec(text) ?? [];
  if (path && hash) return staysInside(path) ? { kind: "file", path, hash } : undefined;
  const [, kind, value = ""] = /^(image|base|symbol):([^\s\p{Cc}]{1,200})$/u.exec(text) ?? [];
  return kind === "image" || kind === "base" || kind === "symbol" ? { kind, value } : undefined;
}

/** As `git hash-object` prints it for the file with LF line ends, so a checkout with CRLF agrees. */
function hashOf(project: string, path: string): string | undefined {
  const content = readUntrusted(project, path)?.toString("latin1").replaceAll("\r\n", "\n");
  if (content === undefined) return undefined;
  return createHash("sha1").update(`blob ${content.length}\0${content}`, "latin1").digest("hex");
}

/** Completes `file:<path>`, `image` or `base` with its present value. */
export function pinned(text: string, present: Present): string {
  if (parseTrigger(text)) return text;
  const kind = /^(image|base):?$/.exec(text)?.[1] as "image" | "base" | undefined;
  if (kind && present[kind]) return `${kind}:${present[kind]}`;
  const path = /^file:(\P{Cc}+)$/u.exec(text)?.[1]?.replace(`${present.project}/`, "");
  const hash = path && staysInside(path) ? hashOf(present.project, path) : undefined;
  if (hash) return `file:${path}@${hash.slice(0, 12)}`;
  const fault = path
    ? "names no file in the project"
    : kind
      ? "is not known before a launch"
      : "is not understood";
  throw new OmhError("invalid_input", `invalidated_by "${text}" ${fault}`, {
    remedy: "Give file:<path in the project>, symbol:<name>, image or base.",
  });
}

/** Notes are left out of the search, or each would keep its own symbol alive. */
function isMentioned(project: string, name: string): Promise<boolean> {
  const search = ["grep", "-qIwF", "--untracked", "-e", name, "--", ".", ":!.omh/notes"];
  return new Promise((resolve, reject) => {
    execFile(
      "git",
      ["-c", "core.fsmonitor=false", "-C", project, ...search],
      { env: context().env, timeout: 20_000 },
      (error) => (error && error.code !== 1 ? reject(error) : resolve(!error)),
    );
  });
}

async function changeIn(trigger: Trigger, present: Present): Promise<string | undefined> {
  if (trigger.kind === "file") {
    const hash = hashOf(present.project, trigger.path);
    return hash?.startsWith(trigger.hash) ? undefined : `${trigger.path} ${hash ? "has changed" : "is gone"}`;
  }
  const { kind, value } = trigger;
  if (kind === "symbol") {
    // Source spells `Parser.parse` as two words in two places.
    const name = value.split(/\.|::|#/).findLast(Boolean) ?? value;
    return (await isMentioned(present.project, name)) ? undefined : `${value} is no longer in the code`;
  }
  const now = present[kind];
  if (!now) throw new Error("no session has been launched here, so there is no image to compare");
  return now === value ? undefined : `the ${kind === "base" ? "base set" : kind} was ${value} and is ${now}`;
}

export async function freshnessOf(trigger: Trigger | undefined, present: Present): Promise<Freshness> {
  try {
    const reason = trigger && (await changeIn(trigger, present));
    return reason ? { state: "stale", reason } : { state: "fresh" };
  } catch (error) {
    return { state: "unknown", reason: messageOf(error) };
  }
}
