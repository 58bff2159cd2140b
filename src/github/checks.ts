import type { GitHub } from "./connect.ts";
import { absentOn } from "./errors.ts";
import { at } from "./slug.ts";

export interface Status {
  state: "pending" | "success" | "failure";
  description: string;
}

/** A commit status or a check run. */
export interface Signal extends Status {
  name: string;
}

const DESCRIPTION_LIMIT = 140;

/** A state that omh has never heard of is not a pass. */
export function stateOf(word: string): Status["state"] {
  if (["success", "neutral", "skipped"].includes(word)) return "success";
  return word === "pending" ? "pending" : "failure";
}

/** The latest status of each context. */
export async function statusesOf(github: GitHub, slug: string, ref: string): Promise<Signal[]> {
  const newestFirst = await github.paginate("GET /repos/{owner}/{repo}/commits/{ref}/statuses", {
    ...at(slug),
    ref,
  });
  const latest = new Map(newestFirst.reverse().map((status) => [status.context.toLowerCase(), status]));
  return [...latest].map(([name, { state, description }]) => ({
    name,
    state: stateOf(state),
    description: description ?? "",
  }));
}

/** A description as GitHub will take it: short, and with no character beyond three bytes. */
export function fitted({ state, description }: Status): Status {
  const plain = description.replace(/[\u{10000}-\u{10ffff}]/gu, "?");
  return {
    state,
    description: plain.length > DESCRIPTION_LIMIT ? `${plain.slice(0, DESCRIPTION_LIMIT - 3)}...` : plain,
  };
}

export async function postStatus(github: GitHub, slug: string, sha: string, context: string, status: Status) {
  await github.request("POST /repos/{owner}/{repo}/statuses/{sha}", {
    ...at(slug),
    sha,
    context,
    ...fitted(status),
  });
}

/** True also when the token may not look. */
export async function mayHaveWorkflows(github: GitHub, slug: string): Promise<boolean> {
  const workflows = await github
    .paginate("GET /repos/{owner}/{repo}/actions/workflows", at(slug))
    .catch(absentOn(403, 404));
  return workflows?.some(({ state }) => state === "active") ?? true;
}
