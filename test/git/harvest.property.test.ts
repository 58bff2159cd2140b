import fc from "fast-check";
import { expect, test } from "vitest";
import { shellQuote } from "../../src/core/text.ts";
import { readLog } from "../../src/session/work/log.ts";
import { newRig, type Rig } from "./rig.ts";

const PATHS = ["a", "b", "d/a", "d/e/f", "d", "two words", "-rf", "日本語/é", 'quo"te\\', "new\nline", "d.x"];
const path = fc.constantFrom(...PATHS).map((name) => shellQuote(`./${name}`));
const digit = fc.integer({ min: 1, max: 9 });

const PRELUDE = `
room() { rm -rf -- "$1"; local up=$1; while up=\${up%/*}; [[ $up != . ]]; do [[ -d $up && ! -L $up ]] || rm -f -- "$up"; done; mkdir -p -- "\${1%/*}"; }
plain() { [[ -f $1 && ! -L $1 ]]; }
`;

const edit = fc.oneof(
  {
    weight: 4,
    arbitrary: fc
      .tuple(path, digit, digit)
      .map(([p, line, n]) => `plain ${p} || { room ${p}; seq 9 > ${p}; }; sed -i '${line}s/.*/v${n}/' ${p}`),
  },
  fc.tuple(path, digit).map(([p, n]) => `room ${p}; printf '\\0\\377${n}' > ${p}`),
  path.map((p) => `room ${p}; : > ${p}`),
  path.map((p) => `room ${p}`),
  path.map((p) => `plain ${p} && chmod +x ${p} || true`),
  fc.tuple(path, digit).map(([p, n]) => `room ${p}; ln -s /nowhere/${n} ${p}`),
  fc
    .tuple(path, path)
    .map(([from, to]) => `if plain ${from}; then mv ${from} .moving; room ${to}; mv .moving ${to}; fi`),
);
const edits = fc.array(edit, { minLength: 1, maxLength: 3 }).map((list) => PRELUDE + list.join("\n"));

const action = fc.oneof(
  { weight: 6, arbitrary: fc.record({ kind: fc.constant("commit"), edits }) },
  fc.record({ kind: fc.constant("edit"), edits }),
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("merge"), edits, other: edits }) },
  fc.record({ kind: fc.constant("reset") }),
  {
    weight: 3,
    arbitrary: fc.record({
      kind: fc.constant("select"),
      order: fc.array(fc.nat(20), { minLength: 1, maxLength: 3 }),
    }),
  },
  fc.record({ kind: fc.constantFrom("keep", "squash") }),
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("sync"), edits }) },
);

class Story {
  private count = 0;
  /** Subjects that `commit -m` took, or made redundant. */
  private readonly squashed = new Set<string>();
  private hasSquashed = false;

  constructor(private readonly rig: Rig) {}

  private save = () => `\nsave c${++this.count}\n`;

  /** Whatever is refused must leave the user's repository exactly as it was. */
  private async attempt(work: () => Promise<unknown>, expected: RegExp): Promise<boolean> {
    const before = this.rig.fingerprint();
    try {
      await work();
      return true;
    } catch (error) {
      if (!error.isOmhError || !expected.test(error.message)) throw error;
      expect(this.rig.fingerprint()).toBe(before);
      return false;
    }
  }

  private sandboxSubjects = () =>
    this.rig
      .agent("git log --format=%s")
      .split("\n")
      .filter((subject) => /^c\d+$/.test(subject));

  private expectSameFiles(): void {
    const files = this.rig.agent(
      "export GIT_INDEX_FILE=$GIT_DIR/probe; rm -f $GIT_INDEX_FILE; git add -A; git write-tree",
    );
    expect(this.rig.user("git rev-parse omh/s01^{tree}")).toBe(files);
    expect(this.rig.user("git diff --name-only main...omh/s01 -- 'from-trunk-*'")).toBe("");
  }

  private async sync(): Promise<string | undefined> {
    let outcome: string | undefined;
    await this.attempt(async () => {
      ({ outcome } = await this.rig.sync());
    }, /would overwrite/);
    this.rig.agent("find . -type f ! -name .git -exec sed -i -E '/^(<{7}|={7}|>{7})/d' {} +");
    return outcome;
  }

  async squash(): Promise<void> {
    while (!(await this.attempt(() => this.rig.squash(), /before a sync/))) {
      expect(await this.sync()).toMatch(/merged|conflicts/);
    }
    this.hasSquashed = true;
    for (const subject of this.sandboxSubjects()) this.squashed.add(subject);
    this.expectSameFiles();
  }

  async keep(): Promise<void> {
    if (!(await this.attempt(() => this.rig.keep(), /no longer reaches|before a sync/))) await this.squash();
    this.expectSameFiles();
    const landed = this.rig.subjects().filter((subject) => /^c\d+$/.test(subject));
    expect(landed).toEqual([...new Set(landed)]);
    const missing = this.sandboxSubjects().filter(
      (subject) => !landed.includes(subject) && !this.squashed.has(subject),
    );
    // After a squash, a commit that only repeats its files is rightly dropped.
    if (!this.hasSquashed) expect(missing).toEqual([]);
    expect(this.rig.user("git log --format=%s omh/s01")).not.toContain("base moved");
    expect((await this.rig.keep()).commits).toEqual([]);
  }

  async play({ kind, edits, other, order }): Promise<void> {
    const { rig } = this;
    if (kind === "commit") rig.agent(edits + this.save());
    if (kind === "edit") rig.agent(edits);
    if (kind === "reset") rig.agent("git reset -q --hard HEAD~ 2>/dev/null || true");
    if (kind === "merge") {
      const side = `${this.save()}git switch -qc side\n${edits}${this.save()}git switch -q -\n${other}${this.save()}`;
      rig.agent(
        `${side}git merge -q --no-ff --no-commit -X ours side || true${this.save()}git branch -qD side`,
      );
    }
    if (kind === "keep") await this.keep();
    if (kind === "squash") await this.squash();
    if (kind === "select") {
      const pending = (await readLog(rig.session)).commits.filter(
        ({ number, landedAs }) => number && !landedAs,
      );
      const numbers = new Set(order.map((at) => pending[at % pending.length]?.number ?? 1));
      await this.attempt(
        () => rig.keep([...numbers].join()),
        /does not apply|is a merge|no longer reaches|before a sync|no commit 1|landed already/,
      );
    }
    if (kind === "sync") {
      rig.user(`${edits}\ntouch from-trunk-${++this.count}; save trunk`);
      await this.sync();
    }
  }
}

test("any history lands whole, each commit once, and a refusal changes nothing", async () => {
  const property = fc.asyncProperty(
    fc.array(action, { minLength: 6, maxLength: 14, size: "max" }),
    async (actions) => {
      const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
      const rig = await newRig({ a: lines, "d/a": `${lines}10\n`, kept: "kept\n" }).start();
      const story = new Story(rig);
      for (const each of actions) await story.play(each);
      await story.keep();
      rig.user("git fsck --strict --no-dangling");
    },
  );
  const { OMH_TEST_SEED = 1, OMH_TEST_RUNS = 12 } = process.env;
  await fc.assert(property, {
    seed: Number(OMH_TEST_SEED),
    numRuns: Number(OMH_TEST_RUNS),
    endOnFailure: true,
  });
}, 600_000);
