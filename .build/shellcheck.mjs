// Runs shellcheck on every shell script. `npm test` installs Debian's if the machine has none.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const isScript = (file) =>
  existsSync(file) && /^#(!.*\b(ba)?sh\b| shellcheck shell=)/.test(readFileSync(file, "latin1"));
const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
  encoding: "utf8",
});
const scripts = listed.split("\0").filter(isScript);
const { status, error } = spawnSync("shellcheck", ["--severity=warning", ...scripts], { stdio: "inherit" });
if (error) console.error("The lint needs shellcheck. On Debian or Ubuntu: sudo apt-get install shellcheck");
process.exitCode = status ?? 1;
