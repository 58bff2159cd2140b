import { boundaryOf, IF_PRESENT, independent, readCommits } from "../git/commits.ts";
import { Filters } from "../git/filters/user-filters.ts";
import { union } from "../git/ledger.ts";
import { followedTip, readRefs } from "../git/refs.ts";
import type { GitLocation } from "../git/run.ts";
import { not } from "../git/transfer.ts";
import type { WorkContext } from "./capture/context.ts";
import { basesOf } from "./history.ts";

/** Whose attributes choose the filters for what lands. The agent's never do. */

/** The base, and every other commit of the user's that `tip` is built on, whoever merged it and whenever. */
export async function trustedCommits(
  { ledger }: WorkContext,
  place: GitLocation,
  tip: string,
): Promise<string[]> {
  const base = ledger.base.commit;
  const bases = basesOf(ledger);
  if (bases.every((commit) => commit === base)) return [base];
  const boundary = boundaryOf(await readCommits(place, [IF_PRESENT, tip, ...not(bases)]), tip);
  return union([base], await independent(place, [base, ...boundary]));
}

/** Those of the raw `paths` that the session's base gives a filter where it is now. Git LFS hides nothing, so it does not count. */
export async function filteredUpstream(
  { session, scratch, config, ledger }: WorkContext,
  trusted: string[],
  paths: string[],
): Promise<string[]> {
  if (paths.length === 0 || config.namesIn("filter").every((name) => name === "lfs")) return [];
  const tip = await followedTip(session.repo, ledger.follows, await readRefs(session.repo), config);
  if (!tip || trusted.includes(tip.commit)) return [];
  const filters = await Filters.of(scratch, config, [tip.commit], paths);
  return [...filters.names].flatMap(([path, name]) =>
    name !== "lfs" && filters.isInstalled(name) ? path : [],
  );
}
