import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { silentReporter } from "../../src/core/reporter.ts";
import { findRepo } from "../../src/git/repo.ts";
import { newWorld } from "../support/world.ts";

/** A world whose home this process reads too. `~/x` is a path in omh's home; other paths are in the checkout. */
export function checkout(files: Record<string, string | Buffer> = {}) {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  vi.stubEnv("HOME", world.userHome);
  onTestFinished(() => void vi.unstubAllEnvs());
  const at = (path: string) =>
    path.startsWith("~/") ? join(world.home, path.slice(2)) : join(world.repo, path);
  const write = (path: string, content: string | Buffer) => world.write(at(path), content);
  for (const [path, content] of Object.entries(files)) write(path, content);
  return { world, repo: findRepo(world.repo), at, write };
}

/** A user who always gives `answer`, and all that they were told. */
export function userWho(answer: boolean | undefined) {
  const heard: string[] = [];
  const confirm = async (question: string) => {
    heard.push(question);
    return answer;
  };
  return { heard, reporter: { ...silentReporter, confirm, notice: (text: string) => void heard.push(text) } };
}

export const skill = (name: string) => `---\nname: ${name}\ndescription: Does ${name}\n---\nSteps.\n`;
export const servers = (mcpServers: object) => JSON.stringify({ mcpServers });
export const own = (entries: { name: string; origin: string }[]) =>
  entries.filter(({ origin }) => !origin.startsWith("feature:")).map(({ name }) => name);
