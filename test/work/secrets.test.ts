import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { refusalOf } from "../support/refusals.ts";
import { newRig } from "./rig.ts";

const KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c";
const SHORT = "q7Zp2xWk";
const ORDINARY = "PORT=3000\nNODE_ENV=development\nDB_HOST=localhost\nDB_USER=postgres\n";

function carrying(env: string, files = {}, settings = "") {
  const rig = newRig({ ".gitignore": ".env\n", "app.js": "start()\n", ...files });
  rig.world.write(".env", env);
  return rig.settings(`carry_in = [".env"]\n${settings}`);
}

describe("a carried secret", () => {
  test("is stopped however it is committed, enters no object and shows in no output", async () => {
    const rig = await carrying(`API_KEY=${KEY}\nDB_PASSWORD=${SHORT}\n`).start();
    const before = rig.fingerprint();
    const seed = rig.agent("git rev-parse HEAD");
    const attempts = [
      ["git add -f .env; save forced", ".env is a carried file"],
      ["cp .env notes.txt; save copied", "notes.txt holds a copy of .env"],
      [`echo 'const k = "${KEY}"' >> app.js; save pasted`, "app.js holds the value of API_KEY from .env"],
      [`save 'uses ${KEY}'`, "its message holds"],
      [`touch x-${KEY}.txt; save named`, "the name of x-[secret].txt"],
      [`printf '\\0\\1${KEY}\\377' > blob.bin; save binary`, "blob.bin holds"],
      [`echo ${KEY} > tmp; save added; rm tmp; save removed`, "commit 1"],
      [`echo pw${SHORT} > short; save short`, "DB_PASSWORD"],
      ["base64 -w 20 .env > secret.yaml; save encoded", "secret.yaml holds the value of API_KEY"],
      [`ln -s ${KEY} link; save link`, "link holds"],
      [
        `save plain; git reset -q $(git cat-file commit HEAD | sed '/^committer/a mergetag object\\n ${KEY}' | git hash-object -t commit -w --stdin)`,
        "its message holds",
      ],
      [`echo ${KEY} > left`, "the uncommitted files: left holds"],
    ];
    for (const [script, finding] of attempts) {
      rig.agent(
        `git rm -q --cached --ignore-unmatch .env; git reset -q --hard ${seed}; git clean -qfd; ${script}`,
      );
      const refusal = await refusalOf("secret_found", rig.keep());
      expect(refusal).toContain(finding);
      expect(refusal).not.toMatch(new RegExp(`${KEY}|${SHORT}`));
    }
    expect(await refusalOf("secret_found", rig.squash())).toContain("left holds");
    rig.agent(`touch ${SHORT}; save 'with ${KEY}'`);
    for (const args of [
      ["s", "log"],
      ["s", "diff", "-p"],
      ["s", "diff"],
      ["--json", "s"],
      ["--json", "s", "diff"],
    ]) {
      const shown = await rig.world.ok(args);
      expect(shown).toContain("[secret]");
      expect(shown).not.toMatch(new RegExp(`${KEY}|${SHORT}`));
    }
    rig.agent(`git rm -q left ${SHORT}; echo fine > fine`);
    expect(await refusalOf("secret_found", rig.squash(`mentions ${KEY}`))).toContain("its message");
    expect(rig.fingerprint()).toBe(before);

    rig.agent("git add -f .env; save forced");
    await rig.squash("Clean");
    rig.agent("echo more >> fine; save later");
    await rig.keep();
    expect(rig.subjects()).toEqual(["Clean", "later"]);
    expect(rig.everyObject()).not.toMatch(new RegExp(`${KEY}|${SHORT}`));
  });

  test("still counts once rotated or deleted, as does a value passed on from the host", async () => {
    const rig = await carrying(`API_KEY=${KEY}\n`).start({}, { NPM_TOKEN: "npm_0123456789abcdef" });
    rig.world.write(".env", "API_KEY=second-9c1d7e5b\n");
    await rig.relaunch();
    expect(rig.agent("cat .env")).toBe("API_KEY=second-9c1d7e5b");
    rig.world.write(".env", "API_KEY=third-77aa01bc\n");
    for (const value of [KEY, "second-9c1d7e5b", "third-77aa01bc", "npm_0123456789abcdef"]) {
      rig.agent(`echo ${value} > leak`);
      expect(await refusalOf("secret_found", rig.keep())).toMatch(
        /leak holds the value of (API_KEY|\$NPM_TOKEN)/,
      );
    }
    rmSync(join(rig.checkout, ".env"));
    rig.agent(`echo ${KEY} > leak`);
    expect(await refusalOf("secret_found", rig.squash())).toContain("API_KEY");
    rmSync(join(rig.session.run, "carried"), { recursive: true });
    expect(await refusalOf("store_damaged", rig.squash())).toContain("cannot scan");
  });

  test("in a folder, or binary, is found whole and inside another file", async () => {
    const rig = newRig({ "certs/.gitkeep": "" }).settings('carry_in = ["certs/"]');
    rig.world.write("certs/store.p12", Buffer.concat([Buffer.alloc(1), randomBytes(2000)]));
    await rig.start();
    expect(rig.agent("git status --short; ls certs")).toBe("store.p12");
    rig.agent("cat certs/store.p12 certs/store.p12 > bundle; save bundled");
    expect(await refusalOf("secret_found", rig.keep())).toContain("bundle holds part of certs/store.p12");
    rig.agent("rm bundle; echo docs > certs/README");
    await rig.squash();
    expect(rig.user("git ls-tree -r --name-only omh/s01")).toBe("certs/.gitkeep\ncerts/README");
  });
});

describe("false alarms", () => {
  test("an ordinary .env, and text that the base holds, block nothing; one key can be cleared", async () => {
    const env = `${ORDINARY}SHARED=already-in-the-readme\nBUCKET=acme-assets-eu\nAPI_KEY=${KEY}\n`;
    const rig = await carrying(env, { README: "see already-in-the-readme\n" }).start();
    rig.agent(
      `printf '${ORDINARY}already-in-the-readme' > docs.md; save 'Use postgres on localhost:3000 in development'`,
    );
    expect((await rig.keep()).commits).toHaveLength(1);
    rig.agent("echo acme-assets-eu > bucket; save bucket");
    expect(await refusalOf("secret_found", rig.keep())).toContain("omh repo set scan_ignore BUCKET");
    await rig.world.ok(["repo", "set", "scan_ignore", "BUCKET"]);
    expect((await rig.keep()).commits).toHaveLength(1);
    rig.agent(`echo ${KEY} > key`);
    expect(await refusalOf("secret_found", rig.keep())).toContain("API_KEY");
  });
});

describe("carry_in", () => {
  test("refuses what leaves the checkout before it copies anything", async () => {
    const rig = await newRig().start();
    rig.user(
      "echo x > .env; ln -s /etc/hostname out; mkdir folder; ln -s ../.. folder/up; ln -s .git/config inner",
    );
    for (const entry of ["/etc/hostname", "~/.ssh", "../x", "out", "folder", ".git/config", "inner", "."]) {
      rig.settings(`carry_in = [".env", "${entry}"]`);
      expect(
        await refusalOf(
          "invalid_settings",
          Promise.resolve().then(() => rig.relaunch()),
        ),
      ).toContain("carry_in");
      expect(existsSync(join(rig.session.worktree, ".env"))).toBe(false);
    }
  });

  test("warns of a missing entry, and a tracked one blocks commit until it is skipped", async () => {
    const rig = await newRig({ "config.json": "{}\n" })
      .settings('carry_in = ["config.json", "absent"]')
      .start();
    expect(rig.said.join("\n")).toMatch(
      /absent, which your checkout does not have\n.*config.json, which is tracked/,
    );
    rig.agent("echo changed > config.json; echo new > new; save both");
    expect(await refusalOf("invalid_settings", rig.keep())).toContain("--skip-carried");
    await rig.keep(undefined, { skipCarried: true });
    expect([rig.show("config.json"), rig.show("new")]).toEqual(["{}", "new"]);
  });

  test("never writes through a link of the agent's, nor over its edits", async () => {
    const rig = newRig().settings('carry_in = [".env", "keys/a"]');
    rig.user("echo A=1 > .env; mkdir keys ../outside; echo 1 > keys/a");
    await rig.start();
    rig.agent(`echo B=2 >> .env; rm -r keys; ln -s ${rig.world.dir}/outside keys`);
    rig.user("echo A=3 > .env; echo 2 > keys/a");
    await rig.relaunch();
    expect(rig.user("ls ../outside")).toBe("");
    expect(readFileSync(join(rig.session.worktree, ".env"), "utf8")).toBe("A=1\nB=2\n");
  });
});
