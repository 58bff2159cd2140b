import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { pushSession } from "../../src/work/push.ts";
import { findProgram, installFromDebian } from "../support/programs.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig, type Rig } from "./rig.ts";

beforeAll(async () => {
  const missing = ["git-crypt", "git-lfs"].filter((program) => !findProgram(program));
  if (missing.length > 0) await installFromDebian(...missing);
});

const ENCRYPT_KEYS = "echo '*.key filter=crypt' >> .gitattributes; echo plainfirst > a.key; save keys";

function encrypting(): Rig {
  const rig = newRig({ ".gitattributes": "*.secret filter=crypt\n" });
  rig.user("git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'");
  return rig;
}

test("the filters of a branch that was synced in once hold for every later landing", async () => {
  const rig = await encrypting().start();
  rig.user(`git switch -qc other; ${ENCRYPT_KEYS}; git switch -q main`);
  rig.agent("save mine");
  await rig.sync("other");
  for (const word of ["plainsecond", "plainthird"]) {
    rig.agent(`echo ${word} >> a.key; echo ${word} > b.key; save more`);
    await rig.keep();
  }
  expect(rig.everyObject()).not.toMatch(/plain(first|second|third)/);
  expect([rig.show("a.key"), rig.show("b.key")]).toEqual([
    "cynvasvefg\ncynvafrpbaq\ncynvaguveq",
    "cynvaguveq",
  ]);
});

test("a file that trunk has since put under a filter lands only after a sync", async () => {
  const rig = await encrypting().start();
  rig.agent("touch other; save other");
  rig.user(ENCRYPT_KEYS);
  await rig.keep();
  rig.agent("echo plainsecond > b.key; save mine");
  expect(await refusalOf("secret_found", rig.keep())).toMatch(/in the clear\nb.key\n.*omh s01 sync/);
  await rig.sync();
  await rig.keep();
  expect(rig.show("b.key")).toBe("cynvafrpbaq");
  expect(rig.everyObject()).not.toContain("plainsecond");
});

test("a side branch follows the commits that were filtered to land", async () => {
  const rig = await encrypting().start();
  rig.agent(
    "echo first > a.secret; save one; git switch -qc side; touch s; save side; git switch -q omh/s01",
  );
  await rig.keep();
  rig.agent("echo second > a.secret; save two; git merge -q --no-edit -m merged side");
  await rig.keep();
  expect(rig.subjects().sort()).toEqual(["merged", "one", "side", "two"]);
  expect(rig.show("a.secret")).toBe("frpbaq");
});

test("git-crypt's files are merged as text, and land encrypted", async () => {
  const rig = newRig({ ".gitattributes": "*.sec filter=git-crypt diff=git-crypt\n" });
  rig.user("git-crypt init; seq -f WORD%g 9 > 'é a.sec'; save secret");
  await rig.start();
  rig.agent("sed -i s/WORD1/WORDagent/ *.sec; save mine");
  rig.user("sed -i s/WORD9/WORDtrunk/ *.sec; save theirs");
  await rig.sync();
  await rig.keep();
  await rig.merge();
  expect(rig.user("git status --short; sed -n '1p;9p' *.sec")).toBe("WORDagent\nWORDtrunk");
  expect(rig.everyObject()).not.toContain("WORD");
});

test("Git LFS gets pointers and uploads, and may be told to download nothing", async () => {
  const rig = newRig();
  rig.user(`git lfs install; git lfs track '*.bin'; echo first > a.bin; save large
    git init -q --bare -b main ../origin.git; git remote add origin "file://$PWD/../origin.git"; git push -q origin main`);
  await rig.start();
  rig.agent("echo second >> a.bin; save mine");
  await rig.keep();
  await pushSession(rig.session, "fix", {}, rig.reporter);
  expect(rig.show("a.bin")).toContain("oid sha256:");
  expect(
    rig.user(
      `git status --short; git clone -q -b fix "file://$PWD/../origin.git" ../full; cat ../full/a.bin`,
    ),
  ).toBe("first\nsecond");

  rig.user(`GIT_LFS_SKIP_SMUDGE=1 git clone -q "file://$PWD/../origin.git" ../bare; rm -r ../origin.git/lfs`);
  rig.checkout = join(rig.world.dir, "bare");
  expect(await refusalOf("git_not_configured", rig.start())).toContain("GIT_LFS_SKIP_SMUDGE=1");
  vi.stubEnv("GIT_LFS_SKIP_SMUDGE", "1");
  await rig.start();
  expect(rig.agent("git status --short; cat a.bin")).toMatch(/^version .*\noid sha256:/);
});
