import type { Repo, Session } from "../core/session.ts";
import { omhHome } from "../home/layout.ts";

/** Cleanup finds what omh made by these labels alone, so it works after any crash. */
export const LABEL = {
  kind: "omh.kind",
  home: "omh.home",
  repo: "omh.repo",
  checkout: "omh.checkout",
  session: "omh.session",
  /** On an image: of those that share it, only the newest is current. */
  class: "omh.class",
} as const;

export const LOGIN_KIND = "login";
export const SANDBOX_KIND = "sandbox";

export type Labels = Record<string, string>;

export function repoLabels(repo: Repo): Labels {
  return { [LABEL.home]: omhHome(), [LABEL.repo]: repo.key, [LABEL.checkout]: repo.root };
}

export function sessionLabels(session: Session): Labels {
  return { ...repoLabels(session.repo), [LABEL.session]: session.id };
}

/** An empty value matches any. A checkout is known by its key alone, because it can move. */
export function labelFilter(labels: Labels): { label: string[] } {
  const wanted = Object.entries(labels).filter(([key]) => key !== LABEL.checkout || !labels[LABEL.repo]);
  return { label: wanted.map(([key, value]) => (value === "" ? key : `${key}=${value}`)) };
}
