import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkout, skill } from "../profile/fixture.ts";

test("the settings screen runs the commands' operations", async () => {
  const { world, at } = checkout({
    "~/settings.toml": "# mine\n",
    "~/skills/review/SKILL.md": skill("review"),
  });
  const read = (path: string) => readFileSync(at(path), "utf8");
  const screen = world.terminal(["config"], { cols: 80, rows: 24, env: { EDITOR: "echo More. >>" } });
  const press = async (keys: string, shown: string | RegExp) => {
    screen.type(keys);
    await screen.waitFor(shown);
  };
  await screen.waitFor("› account");
  await press("\r", "account >");
  await press("a/b", "> a/b");
  await press("\r", "account must be the name of a login");
  await press("j", "› approvals");
  await press("\r", "[off]");
  await press("\x1b[C", "[ask]");
  await press("\r", "omh config set approvals ask");
  expect(read("~/settings.toml")).toBe('# mine\napprovals = "ask"\n');
  await press("d", /approvals +default/);

  await press("w", "committed");
  await press("w", "for you alone");
  await press("j", "› carry_in");
  await press("\r", "commas between");
  await press(".env, 日本語xx", "日本語xx");
  await press("\x7f\x7f", "日本語▏");
  await press("\r", /carry_in +local/);
  expect(read(".omh/settings.local.toml")).toBe('format = 1\ncarry_in = [".env", "日本語"]\n');
  await press("w", "your defaults");
  await press("\r", "(commas between) > ▏");
  await press("\x1b", "enter change");

  await press("\t", "› skills/review");
  await press(" ", "omh unuse skills review");
  expect(read(".omh/settings.toml")).toContain("skills = []");
  await press("\r", "Checked");
  expect(read("~/skills/review/SKILL.md")).toContain("More.");
  await press("d", "Remove skills/review?");
  await press("l", "[yes]");
  await press("\r", "omh config rm skills review");
  screen.type("q");
  expect(await screen.exited).toBe(0);
  expect(screen.screen()).toBe("");
});

test("keys that arrive together count one by one, and a paste is never taken for keys", async () => {
  const { world, at } = checkout({ "~/settings.toml": 'approvals = "ask"\n' });
  const screen = world.terminal(["config"], { cols: 80, rows: 24 });
  await screen.waitFor("› account");
  screen.type("j\x1b[200~d\rq\x1b[201~\x1b[?1;2dk\rdax\x7f\x1b[200~ily\x1b[201~\r");
  await screen.waitFor("omh config set account daily");
  screen.type("j\x03d");
  expect(await screen.exited).toBe(0);
  expect(readFileSync(at("~/settings.toml"), "utf8")).toBe('approvals = "ask"\naccount = "daily"\n');
});

test.each([
  ["the settings screen", ["config"]],
  ["the launcher", []],
])("%s gives the terminal back when it is told to end", async (_, args) => {
  const screen = checkout({}).world.terminal(args, { cols: 80, rows: 24 });
  await screen.waitFor("q quit");
  screen.process.kill("SIGTERM");
  expect(await screen.exited).toBe(143);
  await expect.poll(() => screen.emulator.buffer.active.type).toBe("normal");
  expect(screen.emulator.modes).toMatchObject({ wraparoundMode: true, bracketedPasteMode: false });
});
