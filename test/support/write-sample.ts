// npx tsx test/support/write-sample.ts FORMAT: stores a home and a repository as this build writes them.
// Run it once for each new format. A sample that has been released never changes.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { emptySampleWorld, homeSample } from "./sample.ts";

const sample = homeSample(Number(process.argv[2]));
const w = emptySampleWorld(sample, { files: { "README.md": "hello\n", ".gitignore": ".env\n" } });
try {
  w.write(".env", "API_TOKEN=made-up-4f9a1c77\n");
  w.write(join(w.home, "rules/tone.md"), "Be brief.\n");
  w.write(
    join(w.home, "hooks/no-push.json"),
    '{"on":"before-tool","tools":["shell"],"when":"false","refuse":"No."}',
  );
  await w.ok(["config", "set", "idle_timeout", "30m"]);
  await w.ok(["config", "mcp", "add", "docs", "--", "docs-server"]);
  await w.ok(["repo", "set", "--shared", "carry_in", ".env"]);
  await w.ok(["allow", "example.test"]);
  await w.ok(["auth", "set", "claude", "work"], { input: "sk-ant-made-up-for-the-sample" });
  const note = {
    expected: "It runs alone",
    observed: "The tests need Redis.",
    evidence: "ECONNREFUSED",
    answers: "why do tests hang?",
  };
  await w.ok(["memory", "remember", ...Object.entries(note).flatMap(([flag, text]) => [`--${flag}`, text])]);

  await w.sh("echo 1 > landed; git add .; git commit -qm Landed", ["--name", "sample"]);
  await w.ok(["s", "commit", "--keep"]);
  await w.sh("echo 2 > pending; git add .; git commit -qm Pending; echo 3 > uncommitted");
  await w.ok(["s", "down"]);

  await w.ok(["agent", "start", "ada", "--runtime", "claude"]);
  for (const prompt of ["First question", "Second question"])
    await w.ok(["agent", "ask", "ada", "--background", prompt]);
  await w.ok(["job", "cancel", "j1"]);

  const remade = ["guest", "cache", "gateway", "locks", "logs", "engine.json"].map(
    (name) => `--exclude=home/.omh/${name}`,
  );
  execFileSync("tar", [
    "-czf",
    sample.archive,
    ...remade,
    "--exclude=*.sample",
    "-C",
    w.dir,
    "app",
    "home/.omh",
  ]);
} finally {
  await w.destroy();
}
