import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { dateIn } from "./commits.ts";
import type { GitConfig } from "./config.ts";
import { type NewCommit, writeCommit } from "./objects.ts";
import { bytesOf, rawOf, textOf } from "./raw.ts";
import { GitError, git, usersRepo } from "./run.ts";
import type { ObjectStore } from "./scratch.ts";

/** Whom git in a sandbox commits as when it has not been told the user's name. */
const STAND_IN = "omh agent <agent@omh.invalid>";

export const isStandIn = (ident: string): boolean => ident.startsWith(STAND_IN);

/** The variables that give git this author or committer. */
function variablesFor(role: "AUTHOR" | "COMMITTER", ident: string): Record<string, string> {
  const [, name = "", email = ""] = /^(.*?) ?<(.*)>/s.exec(textOf(ident)) ?? [];
  return {
    [`GIT_${role}_NAME`]: name,
    [`GIT_${role}_EMAIL`]: email,
    [`GIT_${role}_DATE`]: `@${dateIn(ident)}`,
  };
}

/** The user, as the author and committer of the commits that omh makes. Both are raw, and dated now. */
export class Identity {
  private constructor(
    private readonly repo: Repo,
    readonly signs: boolean,
    readonly author: string,
    readonly committer: string,
  ) {}

  static async of(repo: Repo, config: GitConfig): Promise<Identity> {
    const ask = (role: string) =>
      git(usersRepo(repo), ["var", `GIT_${role}_IDENT`]).then(rawOf, (error) => {
        if (error instanceof GitError) return `${STAND_IN} ${Math.floor(Date.now() / 1000)} +0000`;
        throw error;
      });
    const committer = ask("COMMITTER");
    const isSplit = ["author", "committer"].some(
      (role) => config.get(`${role}.name`) || config.get(`${role}.email`),
    );
    const idents = await Promise.all([isSplit ? ask("AUTHOR") : committer, committer]);
    return new Identity(repo, config.isOn("commit.gpgsign"), ...idents);
  }

  get variables(): Record<string, string> {
    return { ...variablesFor("AUTHOR", this.author), ...variablesFor("COMMITTER", this.committer) };
  }

  /** A new commit for the sandbox. It is signed if it lands. */
  draft(
    store: ObjectStore,
    commit: Pick<NewCommit, "tree" | "parents" | "message"> & { author?: string },
  ): string {
    return writeCommit(store.objects, { author: this.author, ...commit, committer: this.committer });
  }

  /** A commit for the user's repository, with their signature if they sign. `store` must have its tree and parents. */
  async commit(store: ObjectStore, commit: Omit<NewCommit, "committer">): Promise<string> {
    if (isStandIn(this.committer)) {
      throw new OmhError(
        "git_not_configured",
        "git does not know who you are, and the commits will be yours",
        {
          remedy:
            'Tell it: git config --global user.name "Your Name" && git config --global user.email you@example.com',
        },
      );
    }
    const { tree, parents, message } = commit;
    const author = isStandIn(commit.author)
      ? this.author.replace(dateIn(this.author), dateIn(commit.author))
      : commit.author;
    if (!this.signs) return this.draft(store, { tree, parents, message, author });
    const args = ["commit-tree", "-S", ...parents.flatMap((id) => ["-p", id]), tree];
    const options = {
      input: bytesOf(message.endsWith("\n") ? message : `${message}\n`),
      config: ["i18n.commitEncoding=UTF-8"],
      env: variablesFor("AUTHOR", author),
    };
    return git({ ...usersRepo(this.repo), objects: store.objects }, args, options).catch((error) => {
      throw new OmhError("git_not_configured", "git could not sign the commit", {
        evidence: error.evidence,
        remedy:
          "Nothing has landed and nothing is lost. Unlock or repair your signing key, then run the command again.",
      });
    });
  }
}
