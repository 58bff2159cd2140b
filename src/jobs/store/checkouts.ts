import { silentReporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import type { FoundRepo } from "../../git/identify.ts";
import { checkoutWithKey, isPlaced, registerCheckout } from "../../home/checkouts.ts";
import { followMove } from "../../session/moved.ts";

/** A job, a task or a watch has `repo`, an agent has `repos`, and an entry of the outbox may have a `job`. */
interface Naming {
  repo?: Repo;
  repos?: Repo[];
  job?: Naming;
}

function replaceCheckouts(document: Naming, replace: (repo: Repo) => Pick<Repo, "key">): object {
  const { repo, repos, job } = document;
  return {
    ...document,
    ...(repo?.key && { repo: replace(repo) }),
    ...(Array.isArray(repos) && { repos: repos.map(replace) }),
    ...(job?.repo && { job: replaceCheckouts(job, replace) }),
  };
}

/** Stores a checkout as its key and asks the registry for its path, so a document follows a checkout that moves. */
export class CheckoutKeys {
  /** Those that a transaction has named. A dry run's are never registered. */
  private readonly pending = new Map<string, FoundRepo>();

  encode(document: object): string {
    const keyOnly = (repo: Repo) => {
      this.pending.set(repo.key, repo);
      return { key: repo.key };
    };
    return JSON.stringify(replaceCheckouts(document, keyOnly));
  }

  registerPending(): void {
    for (const repo of this.pending.values()) {
      // `--repo` can name a checkout that has moved, and in which omh has not run since.
      if (repo.movedFrom) followMove(repo, silentReporter);
      else registerCheckout(repo);
    }
    this.pending.clear();
  }

  decode(texts: string[]): object[] {
    const found = new Map<string, Repo>();
    const place = (stored: Repo) => {
      const repo = found.get(stored.key) ?? checkoutWithKey(stored.key);
      found.set(stored.key, repo);
      if (isPlaced(repo)) return repo;
      // Format 1 stored the path, and did not register a checkout that had no session.
      return this.pending.get(stored.key) ?? (stored.root ? stored : repo);
    };
    return texts.map((text) => replaceCheckouts(JSON.parse(text), place));
  }
}
