import { join, resolve } from "node:path";
import { context, userHome } from "../core/context.ts";
import type { Repo } from "../core/session.ts";
import { git, usersRepo } from "./run.ts";

/** The user's git configuration for a checkout. Section and key names are lower case. */
export class GitConfig {
  constructor(
    private readonly repo: Repo,
    private readonly values: Map<string, string>,
  ) {}

  get(key: string): string | undefined {
    return this.values.get(key);
  }

  isOn(key: string): boolean {
    return /^(true|yes|on|[1-9]\d*)$/i.test(this.get(key) ?? "");
  }

  /** The subsections that have a key, such as the remotes with a `url`. */
  namesIn(section: string, key = "[^.]+"): string[] {
    const pattern = new RegExp(`^${section}\\.(.+)\\.${key}$`);
    return [...new Set([...this.values.keys()].flatMap((name) => pattern.exec(name)?.[1] ?? []))];
  }

  path(key: string): string | undefined {
    const value = this.get(key);
    return value ? resolve(this.repo.root, value.replace(/^~(?=\/)/, userHome())) : undefined;
  }

  /** The user's own ignore or attributes files, the weaker first. */
  personalFiles(kind: "ignore" | "attributes"): string[] {
    const [key, local] = kind === "ignore" ? ["core.excludesfile", "exclude"] : ["core.attributesfile", kind];
    const usual = join(context().env.XDG_CONFIG_HOME || join(userHome(), ".config"), "git", kind);
    return [this.path(key) ?? usual, join(this.repo.commonDir, "info", local)];
  }

  get remote(): string | undefined {
    const remotes = this.namesIn("remote", "url");
    return remotes.includes("origin") ? "origin" : remotes[0];
  }

  get isThin(): boolean {
    return this.get("extensions.partialclone") !== undefined || this.namesIn("remote", "promisor").length > 0;
  }
}

export async function readConfig(repo: Repo): Promise<GitConfig> {
  const listing = await git(usersRepo(repo), ["config", "-z", "--list", "--show-scope"]);
  // The scope `command` is omh's own hardening, which hides what the user set.
  const entries = [...listing.matchAll(/(\w+)\0([^\n\0]+)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope]) => scope !== "command")
    .map(([, , key = "", value = "true"]) => [key, value] as const);
  return new GitConfig(repo, new Map(entries));
}
