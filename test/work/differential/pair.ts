import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { World } from "../../support/world.ts";
import { Rig } from "../rig.ts";
import { FUNCTIONS, LINES } from "../scripts.ts";

export const BRANCH = "omh/s01";

/** A rebase names a side by its commit's id, which differs between the two. */
const UNLABEL =
  "if grep -qs '^>>>>>>> ' *; then grep -l '^>>>>>>> ' * | xargs sed -i 's/^>>>>>>> .*/>>>>>>>/'; fi";

const AGENTS_STATE = `${UNLABEL}
  git rev-parse 'HEAD^{tree}' 'main^{tree}'; git ls-files -s; git status --porcelain --branch
  ls "\${GIT_DIR:-.git}" | grep -E '^(MERGE_HEAD|rebase-merge)$' || true; md5sum * 2>/dev/null || true`;
const USERS_STATE = `git rev-parse 'main^{tree}' '${BRANCH}^{tree}'; git status --porcelain
  git for-each-ref --format='%(refname) %(tree)' refs/remotes`;

/** A real session, beside a plain clone of a plain repository. */
export class Pair {
  readonly rig: Rig;
  private readonly plain: string;

  constructor(
    private readonly world: World,
    name: string,
  ) {
    this.rig = new Rig(world, world.makeRepo(`${name}/app`, { ...LINES, b: "b\n" }));
    this.plain = join(world.dir, name, "plain");
  }

  async start(history: string): Promise<this> {
    const publish =
      "git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main";
    this.rig.user(`${publish}; echo c > c; save second
      mkdir ../plain; cp -r ../app ../origin.git ../plain; cd ../plain/app; git branch ${BRANCH}
      git clone -q -o host -b ${BRANCH} . ../agent; cd ../agent; git branch -q --unset-upstream; git branch -q --no-track main host/main
      git update-ref refs/trunks/start main; git update-ref refs/left HEAD`);
    await this.rig.start({}, {}, { history });
    return this;
  }

  private bash(script: string, folder: string): string {
    const env = { ...this.world.env, GIT_EDITOR: "true" };
    const options = { cwd: join(this.plain, folder), env, encoding: "utf8", stdio: "pipe" } as const;
    return execFileSync("bash", ["-ec", FUNCTIONS + script], options).trimEnd();
  }

  plainAgent = (script: string) => this.bash(script, "agent");
  plainUser = (script: string) => this.bash(script, "app");

  /** Runs a script on both sides, and returns how it ended and what it left on each. */
  run(who: "agent" | "user", script = ":"): [real: string, plain: string] {
    const whole = `set +e; (set -e; ${script}) >/dev/null 2>&1; echo "failed: $(($? > 0))"; set -e
      ${who === "agent" ? AGENTS_STATE : USERS_STATE}`;
    return who === "agent"
      ? [this.rig.agent(whole), this.plainAgent(whole)]
      : [this.rig.user(whole), this.plainUser(whole)];
  }

  /** Every ref on the real side, which a refusal must leave where it is. */
  refs(): string {
    return this.rig.agent(
      `git rev-parse HEAD; git for-each-ref refs/heads; unset GIT_DIR GIT_WORK_TREE; git -C '${this.rig.checkout}' for-each-ref`,
    );
  }
}
