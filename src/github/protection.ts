import type { GitHub } from "./connect.ts";
import { absentOn, answered } from "./errors.ts";
import { MERGE_METHODS, type MergeMethod } from "./repositories.ts";
import { at } from "./slug.ts";

/** What branch protection and rulesets, together, ask of a merge. */
export interface Protection {
  /** False when either could not be read, so that the rest is only a lower bound. */
  isKnown: boolean;
  needsUpToDate: boolean;
  needsQueue: boolean;
  /** In lower case. */
  requiredChecks: string[];
  mergeMethods: MergeMethod[];
}

async function classicProtection(github: GitHub, slug: string, branch: string) {
  try {
    const route = "GET /repos/{owner}/{repo}/branches/{branch}/protection";
    return (await github.request(route, { ...at(slug), branch })).data;
  } catch (error) {
    if (answered(error, 404) && error.said === "Branch not protected") return {};
    throw error;
  }
}

/** For `.catch`. A private repository on the Free plan can have neither kind of protection, and GitHub says so with 403. */
function unreadable(error: unknown): "not offered" | undefined {
  return answered(error, 403) && /^Upgrade to GitHub/.test(error.said)
    ? "not offered"
    : absentOn(403, 404)(error);
}

export async function protectionOf(github: GitHub, slug: string, branch: string): Promise<Protection> {
  const answers = await Promise.all([
    classicProtection(github, slug, branch).catch(unreadable),
    github
      .paginate("GET /repos/{owner}/{repo}/rules/branches/{branch}", { ...at(slug), branch })
      .catch(unreadable),
  ]);
  const classic = answers[0] === "not offered" ? undefined : answers[0];
  const rules = answers[1] === "not offered" ? [] : (answers[1] ?? []);
  const required = classic?.required_status_checks;
  const ruled = rules.flatMap((rule) =>
    rule.type === "required_status_checks" ? (rule.parameters ?? []) : [],
  );
  const contexts = ruled.flatMap((rule) => rule.required_status_checks.map(({ context }) => context));
  const has = (type: string) => rules.some((rule) => rule.type === type);
  const isLinear = classic?.required_linear_history?.enabled || has("required_linear_history");
  const isAllowed = (method: MergeMethod) =>
    !(method === "merge" && isLinear) &&
    rules.every(
      (rule) =>
        rule.type !== "pull_request" || (rule.parameters?.allowed_merge_methods?.includes(method) ?? true),
    );
  return {
    isKnown: answers.every(Boolean) || answers.includes("not offered"),
    needsUpToDate:
      (required ? required.strict !== false : false) ||
      ruled.some((rule) => rule.strict_required_status_checks_policy),
    needsQueue: has("merge_queue"),
    requiredChecks: [...(required?.contexts ?? []), ...contexts].map((name) => name.toLowerCase()),
    mergeMethods: MERGE_METHODS.filter(isAllowed),
  };
}

/** `mergeable_state` says "behind" only where that blocks a merge, so the commits are compared. */
export async function isBehind(github: GitHub, slug: string, base: string, head: string): Promise<boolean> {
  const { data } = await github.request("GET /repos/{owner}/{repo}/compare/{basehead}", {
    ...at(slug),
    basehead: `${base}...${head}`,
    per_page: 1,
  });
  return data.behind_by !== 0;
}
