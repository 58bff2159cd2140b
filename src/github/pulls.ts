import type { components } from "@octokit/openapi-types";
import type { GitHub } from "./connect.ts";
import type { MergeMethod } from "./repositories.ts";
import { at } from "./slug.ts";

export interface Pull {
  number: number;
  url: string;
  author: string;
  title: string;
  body: string;
  state: "open" | "closed" | "merged";
  isDraft: boolean;
  /** Also true when the fork has been deleted. */
  isFork: boolean;
  branch: string;
  head: string;
  base: string;
  /** Undefined while GitHub is working it out, and in a list. */
  mergeable: boolean | undefined;
  /** GitHub's own verdict, such as `clean` or `blocked`. It takes no account of the token's right to bypass a rule. */
  mergeState: string;
  updatedAt: string;
}

type RawPull = components["schemas"]["pull-request"] | components["schemas"]["pull-request-simple"];

function pullFrom(raw: RawPull): Pull {
  return {
    number: raw.number,
    url: raw.html_url,
    author: raw.user?.login ?? "",
    title: raw.title,
    body: raw.body ?? "",
    state: raw.merged_at ? "merged" : raw.state === "open" ? "open" : "closed",
    isDraft: raw.draft ?? false,
    isFork: raw.head.repo?.full_name !== raw.base.repo.full_name,
    branch: raw.head.ref,
    head: raw.head.sha,
    base: raw.base.ref,
    mergeable: ("mergeable" in raw ? raw.mergeable : null) ?? undefined,
    mergeState: "mergeable_state" in raw ? raw.mergeable_state : "unknown",
    updatedAt: raw.updated_at,
  };
}

const PULLS = "/repos/{owner}/{repo}/pulls";

export async function readPull(github: GitHub, slug: string, number: number): Promise<Pull> {
  const { data } = await github.request(`GET ${PULLS}/{pull_number}`, { ...at(slug), pull_number: number });
  return pullFrom(data as RawPull);
}

export async function openPulls(github: GitHub, slug: string, filter: { head?: string; base?: string } = {}) {
  const raw = await github.paginate(`GET ${PULLS}`, { ...at(slug), state: "open", ...filter });
  return (raw as RawPull[]).map(pullFrom);
}

export interface PullDraft {
  /** `branch`, or `owner:branch` for one in a fork. */
  head: string;
  base: string;
  title: string;
  body: string;
}

/** A branch that has an open pull request keeps it, so this may be repeated. */
export async function findOrOpenPull(github: GitHub, slug: string, draft: PullDraft) {
  const head = draft.head.includes(":") ? draft.head : `${at(slug).owner}:${draft.head}`;
  const [existing] = await openPulls(github, slug, { head });
  if (existing) return { pull: existing, created: false };
  const { data } = await github.request(`POST ${PULLS}`, { ...at(slug), ...draft });
  return { pull: pullFrom(data as RawPull), created: true };
}

/** GitHub answers 409 unless `head` is still the head, and 405 if it will not merge. */
export async function mergePull(
  github: GitHub,
  slug: string,
  { number, head }: Pull,
  method: MergeMethod | undefined,
): Promise<string> {
  const { data } = await github.requestAtOnce(`PUT ${PULLS}/{pull_number}/merge`, {
    ...at(slug),
    pull_number: number,
    sha: head,
    merge_method: method,
  });
  return data.sha;
}
