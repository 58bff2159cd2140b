import { InvalidArgumentError, Option } from "commander";
import { context } from "../../core/context.ts";
import type { Repo } from "../../core/session.ts";
import { openStore, type Store } from "../../jobs/store/database.ts";
import { resolveRepo } from "../../jobs/store/repos.ts";
import { DURATION } from "../../profile/quantities.ts";
import type { Cli } from "../context.ts";

export const repoOption = (help = "only this repository's"): Option =>
  new Option("--repo <repo>", `${help}: a path, or owner/repo`);

export const limitOption = (fallback: number): Option =>
  new Option("--limit <count>", "show at most this many, the newest").argParser(count).default(fallback);

export function count(word: string): number {
  if (/^[1-9]\d{0,8}$/.test(word)) return Number(word);
  throw new InvalidArgumentError("Give a whole number above 0.");
}

export function time(word: string): string {
  if (DURATION.test(word)) return word;
  throw new InvalidArgumentError("Give a time, such as 90s, 30m, 2h or 7d.");
}

/** For a flag that may be repeated. */
export const several = (word: string, before: string[] = []): string[] => [...before, word];

/** A store for looking at. A home that has none is left so. */
export const storeToRead = (): Promise<Store> => openStore({ create: false });

export const storeFor = (cli: Cli): Promise<Store> => openStore({ create: !cli.dryRun });

export function reposNamed(store: Store, words: string[] = []): Promise<Repo[]> {
  return Promise.all(words.map((word) => resolveRepo(store, word, context().cwd)));
}
