import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import type { Toolchain } from "../toolchain/toolchain.ts";

/** Files that mark a project for which omh ships no stack, and the Debian packages that usually build it. */
const USUAL_PACKAGES = {
  Gemfile: "ruby-full ruby-bundler",
  "pom.xml": "maven default-jdk",
  "build.gradle": "default-jdk",
  "build.gradle.kts": "default-jdk",
  "composer.json": "composer",
  "mix.exs": "elixir",
  "CMakeLists.txt": "cmake build-essential",
};

/** The packages that the user wants for a stack that omh does not know. With no terminal it only says how. */
export async function askForPackages(
  repo: Repo,
  toolchain: Toolchain,
  reporter: Reporter,
): Promise<string[]> {
  const known = toolchain.definitions.flatMap(({ marker }) => marker);
  const found = Object.entries(USUAL_PACKAGES).find(
    ([file]) => !known.includes(file) && existsSync(join(repo.root, file)),
  );
  if (!found || toolchain.root) return [];
  const [file, usual] = found;
  const answer = await reporter.ask(
    `omh has no stack for ${file}. Which Debian packages does it need, such as ${usual}? (Enter for none)`,
  );
  if (answer === undefined)
    reporter.notice(
      `omh has no stack for ${file}. To add its tools: omh repo set --shared packages ${usual}`,
    );
  return answer?.match(/[^\s,]+/g) ?? [];
}
