import { digest } from "../core/digest.ts";
import type { Repo } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { registerCheckout } from "../home/checkouts.ts";
import { inHome } from "../home/layout.ts";

/** A digest of each setting that `omh init` wrote in a checkout, by its key. */
const store = jsonStore<{ wrote: Record<string, string> }>(1);
const pathOf = (repo: Repo) => inHome.initialised(`${repo.key}.json`);

export function recordInitWrote(repo: Repo, contents: Record<string, string>): void {
  const digests = Object.fromEntries(
    Object.entries(contents).map(([name, content]) => [name, digest(content)]),
  );
  registerCheckout(repo);
  store.write(pathOf(repo), { wrote: { ...store.read(pathOf(repo))?.wrote, ...digests } });
}

/** Whether `omh init` wrote `name` here, and if `content` is given, exactly that. */
export function initWrote(repo: Repo, name: string, content?: string): boolean {
  const recorded = new Map(Object.entries(store.read(pathOf(repo))?.wrote ?? {})).get(name);
  return recorded !== undefined && (content === undefined || recorded === digest(content));
}
