import { readFileSync, statSync } from "node:fs";
import { GUEST } from "../../core/paths.ts";
import type { ArgsOf } from "../../sandbox/protocol/requests.ts";
import { fieldsOf, git, nulSeparated, run } from "./run.ts";

/** The kernel writes a space, and a few other bytes, in octal. */
function mountPoints(): Set<string | undefined> {
  const unescaped = (text: string) =>
    text.replace(/\\([0-7]{3})/g, (_escape, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  const rows = readFileSync("/proc/self/mountinfo", "latin1").split("\n");
  return new Set(rows.map((row) => unescaped(row.split(" ")[4] ?? "")));
}

/** What omh has mounted among the files stays. */
export function replaceFiles({ patch, pathspecs }: ArgsOf<"replaceFiles">): void {
  const list = (...kinds: string[]) => git(["ls-files", "-z", ...kinds, "--", ...pathspecs]);
  git(["update-index", "-z", "--assume-unchanged", "--stdin"], { input: list("--cached") });
  const mounted = mountPoints();
  const paths = fieldsOf(list("--cached", "--others")).filter(
    (path) => !mounted.has(`${GUEST.work}/${path}`),
  );
  run("xargs", ["-0r", "rm", "-rf", "--"], { input: nulSeparated(paths) });
  if (statSync(patch, { throwIfNoEntry: false })?.size) git(["apply", "--whitespace=nowarn", patch]);
}
