import type { Reporter } from "../core/reporter.ts";
import { type Repo, SHELL } from "../core/session.ts";
import { loadSettings } from "../profile/profile.ts";
import { runInSandbox } from "../sandbox/run.ts";
import { withSandbox } from "../session/launch/launch.ts";
import { detectToolchain } from "../toolchain/toolchain.ts";
import { provisionKey } from "../toolchain/tools.ts";

/** Runs each undecided `when` in a throwaway sandbox, and returns the `[provision]` keys that it said yes to. */
export async function decideProvisions(repo: Repo, reporter: Reporter): Promise<string[]> {
  const settings = loadSettings(repo);
  const undecided = detectToolchain(repo, settings).definitions.flatMap((stack) =>
    (stack.provide ?? []).flatMap((provide) => {
      const key = provisionKey(stack, provide);
      return provide.when && settings.provision[key] === undefined ? [{ key, when: provide.when }] : [];
    }),
  );
  if (undecided.length === 0) return [];
  return withSandbox(
    { repo, harness: SHELL, purpose: { kind: "inspection" } },
    reporter,
    async ({ sandbox }) => {
      const wanted: string[] = [];
      for (const { key, when } of undecided) {
        const { code } = await runInSandbox(sandbox, ["bash", "-c", when]);
        if (code === 0) wanted.push(key);
        if (code > 1)
          reporter.warn(`could not tell whether to install ${key}: its \`when\` ended with ${code}`);
      }
      return wanted;
    },
  );
}
