import type { Reporter } from "../core/reporter.ts";
import type { Checkout } from "../core/session.ts";
import { uncommittedIn } from "../git/checkout.ts";
import type { GitConfig } from "../git/config.ts";
import { settingsOfCheckout } from "../git/file-system.ts";
import { hostViewOf } from "../git/layout.ts";
import { isUnder, listed } from "../git/raw.ts";
import { git } from "../git/run.ts";
import type { Scratch } from "../git/scratch.ts";
import { stageFiles } from "./snapshot.ts";

/** `tree` with a checkout's uncommitted changes, written to the host view. */
export async function withChangesOf(
  scratch: Scratch,
  checkout: Checkout,
  tree: string,
  context: { config: GitConfig; submodules: string[]; carried: string[]; reporter: Reporter },
): Promise<string> {
  const { config, submodules, carried, reporter } = context;
  const changed = await uncommittedIn(checkout, "none");
  const repositories = changed.filter((path) => path.endsWith("/") || submodules.includes(path));
  if (repositories.length > 0) {
    reporter.warn(`--dirty leaves out the changes inside these repositories:\n${listed(repositories)}`);
  }
  const paths = changed.filter((path) => ![...repositories, ...carried].some((left) => isUnder(path, left)));
  const place = { ...hostViewOf(scratch.session), workTree: checkout.workTree, index: scratch.path() };
  await git(place, ["read-tree", tree]);
  const lineEnds = `core.autocrlf=${config.get("core.autocrlf") ?? "false"}`;
  return stageFiles(place, paths, [lineEnds, ...settingsOfCheckout(config)]);
}
