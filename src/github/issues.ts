import type { GitHub } from "./connect.ts";
import { marked, markerOf } from "./marker.ts";
import { at } from "./slug.ts";

export interface IssueDraft {
  title: string;
  body: string;
  labels: string[];
  /** Letters, digits and dashes. Two reports with the same one are the same issue. */
  fingerprint: string;
}

const ISSUES = "/repos/{owner}/{repo}/issues";

const keyOf = (fingerprint: string) => `report:${fingerprint}`;

/** Labels do not narrow the search: GitHub drops them from the issues of those who may not push. */
async function findIssue(github: GitHub, slug: string, fingerprint: string) {
  const open = await github.paginate(`GET ${ISSUES}`, { ...at(slug), state: "open" });
  return open.find((issue) => !issue.pull_request && markerOf(issue.body) === keyOf(fingerprint));
}

export async function findOrCreateIssue(
  github: GitHub,
  slug: string,
  { fingerprint, body, ...draft }: IssueDraft,
): Promise<{ url: string; created: boolean }> {
  const existing = await findIssue(github, slug, fingerprint);
  if (existing) return { url: existing.html_url, created: false };
  const issue = { ...at(slug), ...draft, body: marked(body, keyOf(fingerprint)) };
  return { url: (await github.request(`POST ${ISSUES}`, issue)).data.html_url, created: true };
}

export async function closeIssue(github: GitHub, slug: string, fingerprint: string): Promise<void> {
  const issue_number = (await findIssue(github, slug, fingerprint))?.number;
  if (issue_number)
    await github.request(`PATCH ${ISSUES}/{issue_number}`, { ...at(slug), issue_number, state: "closed" });
}
