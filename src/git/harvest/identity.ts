import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import type { GitConfig } from "../config.ts";
import type { PackWriter } from "../pack.ts";
import { bytesOf, rawOf } from "../raw.ts";
import { GitError, git, usersRepo } from "../run.ts";
import type { Store } from "../scratch.ts";

export interface NewCommit {
  tree: string;
  parents: string[];
  /** Raw. */
  message: string;
  date?: string | undefined;
}

/** Makes commits as the user would: their name, and their signature if they sign. */
export class Author {
  private constructor(
    private readonly repo: Repo,
    private readonly signs: boolean,
    private readonly author: string,
    private readonly committer: string,
  ) {}

  static async of(repo: Repo, config: GitConfig): Promise<Author> {
    const ask = (role: string) => git(usersRepo(repo), ["var", `GIT_${role}_IDENT`]);
    const committer = ask("COMMITTER");
    const isSplit = ["author", "committer"].some(
      (role) => config.get(`${role}.name`) || config.get(`${role}.email`),
    );
    const idents = await Promise.all([isSplit ? ask("AUTHOR") : committer, committer]).catch((error) => {
      if (!(error instanceof GitError)) throw error;
      throw new OmhError("git does not know who you are, and the commits will be yours", {
        remedy:
          'Tell it: git config --global user.name "Your Name" && git config --global user.email you@example.com',
      });
    });
    return new Author(repo, config.isOn("commit.gpgsign"), ...idents);
  }

  /** Unsigned commits go to `pack`. Git itself signs, into `store`, which must borrow the user's objects. */
  async commit(pack: PackWriter, store: Store, commit: NewCommit): Promise<string> {
    const { tree, parents } = commit;
    const date = /^\d{1,11} [+-]\d{4}$/.test(commit.date ?? "") ? commit.date : undefined;
    const message = commit.message.endsWith("\n") ? commit.message : `${commit.message}\n`;
    if (!this.signs) {
      const author = date ? this.author.replace(/\d+ [+-]\d{4}$/, date) : this.author;
      const headers = [
        `tree ${tree}`,
        ...parents.map((id) => `parent ${id}`),
        `author ${author}`,
        `committer ${this.committer}`,
      ];
      return pack.add("commit", [`${rawOf(headers.join("\n"))}\n\n${message}`]);
    }
    await pack.flush(store);
    const args = ["commit-tree", "-S", ...parents.flatMap((id) => ["-p", id]), tree];
    const options = {
      input: bytesOf(message),
      config: ["i18n.commitEncoding=UTF-8"],
      env: date ? { GIT_AUTHOR_DATE: `@${date}` } : undefined,
    };
    return git({ ...usersRepo(this.repo), objects: store.objects }, args, options).catch((error) => {
      throw new OmhError("git could not sign the commit", {
        evidence: error.evidence,
        remedy:
          "Nothing has landed and nothing is lost. Unlock or repair your signing key, then run the command again.",
      });
    });
  }
}
