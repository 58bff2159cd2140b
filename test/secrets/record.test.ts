import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { inertTitle } from "../../src/github/inert.ts";
import { scrub } from "../../src/jobs/redact.ts";
import { mask, maskedJson } from "../../src/secrets/masking/mask.ts";
import { updateMasks } from "../../src/secrets/masks.ts";
import { secretsOf } from "../../src/secrets/secrets.ts";
import { forgetSession } from "../../src/session/lifecycle.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig, type Rig } from "../work/rig.ts";

const [OLD, NEW] = ["first-4f9a8b7c", "second-9c1d7e5b"];

function carrying(env: string, files = {}, name?: string) {
  const rig = newRig({ ".gitignore": ".env\n", ...files }, name);
  rig.world.write(".env", env);
  return rig.settings('carry_in = [".env"]').start();
}

async function hiddenIn(rig: Rig, cleared: string[] = []) {
  const input = { baseCommit: rig.user("git rev-parse main"), cleared, variablesInside: ["PASSED_TOKEN"] };
  const { hidden, given } = (await updateMasks(rig.session, input))!;
  return {
    ...Object.fromEntries(hidden.map(({ name, text }) => [name, text])),
    given: given.map(({ name }) => name).sort(),
  };
}

describe("the record of a checkout", () => {
  test("outlives a session, so that a later one can neither land nor be told a rotated value", async () => {
    const rig = await carrying(`API_KEY=${OLD}\nBUCKET=acme-assets-eu\n`);
    await forgetSession(rig.session);
    rig.world.write(".env", `API_KEY=${NEW}\n`);
    await rig.start({}, { PASSED_TOKEN: "passed-77aa01bc", login_token: "outside-55ee33" });
    for (const [value, key] of [
      [OLD, "API_KEY"],
      ["acme-assets-eu", "BUCKET"],
    ]) {
      rig.agent(`echo ${value} > leak`);
      expect(await refusalOf("secret_found", rig.squash())).toContain(
        `leak holds the value of ${key} from .env`,
      );
    }
    expect(await hiddenIn(rig)).toEqual({
      ...{ API_KEY: NEW, "API_KEY~2": OLD, PASSED_TOKEN: "passed-77aa01bc", login_token: "outside-55ee33" },
      given: ["API_KEY", "PASSED_TOKEN"],
    });
    expect([...secretsOf(rig.session, []).marks]).toEqual(
      expect.arrayContaining(["[secret:API_KEY]", "[secret:API_KEY~2]"]),
    );
  });

  test("takes over what sessions from before it were given, at the first launch or removal", async () => {
    const rig = await carrying(`API_KEY=${OLD}\n`);
    const [first, records] = [rig.session, join(rig.world.home, "secrets")];
    rmSync(records, { recursive: true });
    rig.world.write(".env", `API_KEY=${NEW}\n`);
    await rig.start();
    expect(mask(`${OLD} ${NEW}`)).toBe("[secret] [secret]");
    rmSync(records, { recursive: true });
    expect(mask(OLD)).toBe(OLD);
    await forgetSession(first);
    expect(mask(OLD)).toBe("[secret]");
  });

  test("keeps the credentials of a large file, and not its data", async () => {
    const rows = Array.from({ length: 10_000 }, (_, row) => `row_${row}=a1b2c3d4e5f6a7b8c9-${row}`);
    await carrying([...rows, `API_KEY=${OLD}`].join("\n"));
    expect(mask(`${OLD} ${rows[7]}`)).toBe(`[secret] ${rows[7]}`);
  });

  test("keeps all of a variable's value, and only the latest of those before it", async () => {
    const rig = await carrying("");
    const list = (round: string) => Array.from({ length: 60 }, (_, at) => `${round}-${100 + at}x`);
    for (const round of ["first", "second"]) await rig.relaunch({ API_KEYS: list(round).join("\n") });
    await rig.relaunch({ OTHER_TOKEN: OLD });
    const left = (round: string) => list(round).filter((value) => mask(value) === value).length;
    expect([left("first"), left("second")]).toEqual([10, 0]);
  });

  test("stops all output and the scan when it is damaged, and is not quoted", async () => {
    const rig = await carrying(`API_KEY=${OLD}\n`);
    const record = join(rig.world.home, "secrets", `${rig.session.repo.key}.json`);
    rmSync(record);
    rig.world.write(record, OLD);
    rig.agent("echo fine > fine");
    expect(await refusalOf("store_damaged", rig.squash())).toContain("is damaged");
    const { code, stdout, stderr } = await rig.world.omh(["s", "net"]);
    expect([code, stdout, stderr.split("\n")[0]]).toEqual([1, "", `omh: ${record} is damaged`]);
    expect(stderr).not.toContain(OLD);
  });
});

test("the model is kept from what the base commit does not hold, under names that last", async () => {
  const env = `API_KEY=${OLD}\nDEV_TOKEN=shared-55ee33\nOTHER_TOKEN=other-11aa22\nBUCKET=acme-assets-eu\n`;
  const rig = await carrying(env, { "a.example": "shared-55ee33", "b.example": "shared-55ee33" });
  const names = async (cleared?: string[]) => (await hiddenIn(rig, cleared)).given;
  expect(await names()).toEqual(["API_KEY", "OTHER_TOKEN"]);
  rig.user("git rm -q a.example; echo other-11aa22 > c; save moved");
  expect(await names()).toEqual(["API_KEY"]);
  rig.user("git rm -q b.example; save removed");
  expect(await names()).toEqual(["API_KEY", "DEV_TOKEN"]);
  expect(await names(["DEV_TOKEN"])).toEqual(["API_KEY"]);
  expect(mask("shared-55ee33")).toBe("shared-55ee33");

  rig.world.write(".env", `API_KEY=${NEW}\n`);
  await rig.relaunch();
  expect(await hiddenIn(rig)).toMatchObject({ API_KEY: OLD, "API_KEY~2": NEW });
});

describe("text that leaves omh", () => {
  test("is masked before it is escaped or cut, and JSON stays JSON", async () => {
    await carrying(`API_KEY=${OLD}\nDB_PASSWORD='p"ss<w0rd'\nPIN=493817\nBUCKET=acme-assets-eu\n`);
    expect(scrub(`${OLD} acme-assets-eu`)).toBe("[secret] acme-assets-eu");
    expect(inertTitle(`${"x".repeat(188)} ${OLD} and more`)).not.toContain("first");
    expect(JSON.parse(maskedJson({ at: 493817, said: ['p"ss<w0rd', "493817"] }))).toEqual({
      at: 493817,
      said: ["[secret]", "[secret]"],
    });
  });

  test("keeps a password that is the project's name, or a word in its code", async () => {
    const env = "DB_PASSWORD=shopfront\nSECRET_KEY=insecure\nPASSWORD=swordfish\n";
    const rig = await carrying(env, { README: "It is insecure." }, "shopfront");
    await hiddenIn(rig);
    expect(mask(`${rig.session.worktree} insecure swordfish`)).toBe(
      `${rig.session.worktree} insecure [secret]`,
    );
  });

  test("reaches the terminal from a few files only", () => {
    const WRITES = /process\.std(out|err)\??\.write\(|\.pipe\(process\.std|console\.(log|error|warn)\(/;
    const files = readdirSync(shipped("src"), { recursive: true, encoding: "utf8" }).filter(
      (file) =>
        /^(?!(.*\/)?guest\/).*\.tsx?$/.test(file) && WRITES.test(readFileSync(shipped("src", file), "utf8")),
    );
    // These write fixed text, masked text or a program's own stream. Anything else goes through `Output`.
    expect(files.sort()).toEqual([
      ...["cli/commands/ssh-proxy.ts", "cli/failure.ts", "ui/interruption.ts", "ui/launcher/stage.ts"],
      ...["ui/screens/components/open-screen.tsx", "ui/secret.ts"],
    ]);
  });
});
