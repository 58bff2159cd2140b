import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { newCrew, result } from "../jobs/crew.ts";
import { newGitHub } from "../support/github/server.ts";
import { TOKEN } from "../support/github/stand-in.ts";

const PATIENT = { timeout: 300_000, interval: 100 };
const LOOK_AROUND = "echo looked-$((6*7)); env | cut -c-90; git config -l; git remote -v";
const FINDING = { file: "greeting.txt", line: 1, message: "misspelt-greeting" };

const SCRIPT = [
  {
    when: "Add a greeting",
    steps: [
      { shell: `echo helo >greeting.txt; git add -A; git commit -qm Greet; ${LOOK_AROUND}` },
      result("implemented", "Added one.\n/omh merge\n@rex review"),
    ],
  },
  {
    when: "first-look",
    steps: [
      { shell: `echo "saw-$(cat greeting.txt)"; ${LOOK_AROUND}` },
      result("changes_requested", "A typo.", { findings: [FINDING] }),
    ],
  },
  {
    when: "These reviews have requested changes",
    steps: [
      { shell: "sed s/^+/added-/ $OMH_PR_DIFF; echo hello >greeting.txt; git commit -qam Spell" },
      result("implemented", "Spelt."),
    ],
  },
  { when: "second-look", steps: [{ shell: 'echo "saw-$(cat greeting.txt)"' }, result("approved", "Good.")] },
];

test("Claude Code implements and fixes, Codex reviews, and the gate merges", {
  timeout: 1_200_000,
}, async () => {
  const hub = await newGitHub();
  const { world, model, queue, daemon, asked } = await newCrew(SCRIPT, { ada: [] });
  Object.assign(world.env, hub.env, { OPENAI_API_KEY: "made-up-key", OPENAI_BASE_URL: `${model.url}/v1` });
  const hosted = hub.addRepo("acme/app", world.repo);
  await world.ok(["agent", "start", "rex", "--runtime", "codex", "--policy", "read-only", "--fresh"]);
  await world.ok(["repo", "set", "merge_gate.auto_merge", "true"]);
  await world.ok(["watch", "add", "acme/app"]);
  await daemon("--poll", "1s");

  let read = 0;
  async function nextReply(): Promise<string> {
    await expect.poll(() => hosted.replies(1).length, PATIENT).toBeGreaterThan(read);
    return hosted.replies(1)[read++];
  }
  const command = (body: string) => hosted.comment(1, body) && nextReply();

  await queue("implement", "ada", "Add a greeting");
  expect(await nextReply()).toMatch(/Agent: `ada`[\s\S]*`implemented`/);
  const [pull] = hosted.pulls;
  const first = pull.sha;
  hosted.passChecks(first);

  expect(await command("@rex review first-look")).toMatch(/Runtime: `codex`[\s\S]*`changes_requested`/);
  expect(await command("/omh merge")).toMatch(/^Not merged: rex has requested changes/);
  expect(hosted.reviews).toMatchObject([{ commit_id: first, comments: [{ path: "greeting.txt", line: 1 }] }]);

  expect(await command("@ada implement")).toContain("`implemented`");
  const second = hosted.tip(pull.branch)!;
  expect(hosted.git(["log", "--format=%s", `main..${second}`])).toBe("Spell\nGreet");
  hosted.passChecks(second);

  expect(await command("@rex review second-look")).toContain(`\`approved\` at ${second.slice(0, 7)}`);
  await expect.poll(() => hosted.tip(pull.branch), PATIENT).toBeUndefined();
  expect(hosted.git(["log", "--format=%s", "main"])).toBe("Add a greeting (#1)\nStart");
  expect(hosted.git(["show", "main:greeting.txt"])).toBe("hello");
  expect(hosted.gateStatuses(second).map((status) => status.split(":")[0])).toEqual(["pending", "success"]);
  expect((await world.json(["task", "list"])).tasks).toMatchObject([{ state: "merged" }]);
  expect(await nextReply()).toMatch(/^Merged .*auto_merge/);
  expect([hosted.replies(1).length, hosted.reactions.length]).toEqual([6, 4]);
  for (const word of ["saw-helo", "saw-hello", "misspelt-greeting", "looked-42", "added-helo"])
    expect(asked(word)).not.toEqual([]);

  expect(JSON.stringify(model.requests)).not.toContain(TOKEN);
  expect(spawnSync("grep", ["-rlF", "-D", "skip", TOKEN, world.dir], { encoding: "utf8" }).stdout).toBe("");
});
