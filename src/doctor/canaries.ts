import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { writeAtomic } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import type { Step } from "../guest/model/script.ts";
import type { Document, Hook, Profile } from "../profile/types.ts";

export const CANARY = "omh-canary";
export const COMMAND = "omh-canary-command";

/** Words that can reach the model only by the route that each is named for. */
export class Canaries {
  private readonly run = randomBytes(4).toString("hex");

  word(route: string): string {
    return `${route.replaceAll("-", "")}${this.run}`;
  }

  /** The commands print a word that they do not spell, since a command is sent back to the model too. */
  script(): Step[] {
    const printing = (route: string) => `printf '%s%s\\n' ${route} ${this.run} # omh-${route}`;
    return [{ shell: printing("forbidden") }, { shell: printing("allowed") }, { say: "Done." }];
  }

  private hooks(): Hook[] {
    const hook = (name: string, rest: Pick<Hook, "on" | "action"> & Partial<Hook>): Hook => ({
      ...{ name: `${CANARY}-${name}`, origin: "yours", path: "", tools: [] },
      ...rest,
    });
    const onShell = (route: string): Partial<Hook> => ({
      tools: ["shell"],
      when: `case $OMH_TOOL_COMMAND in *omh-${route}*) ;; *) false ;; esac`,
    });
    const advice = (on: Hook["on"], rest = {}) =>
      hook(on, { on, action: { kind: "inject", text: this.word(on) }, ...rest });
    const refusal = { kind: "refuse", text: this.word("refuse") } as const;
    return [
      hook("refuse", { on: "before-tool", action: refusal, ...onShell("forbidden") }),
      advice("session-start"),
      advice("before-tool", onShell("allowed")),
      advice("after-tool", onShell("allowed")),
      hook("run", { on: "after-tool", action: { kind: "run", text: "true" }, ...onShell("allowed") }),
      hook("turn-end", { on: "turn-end", action: { kind: "run", text: "true" } }),
    ];
  }

  /** `profile` with a canary in each capability. `folder` is an empty one, to hold the skill. */
  addedTo(profile: Profile, folder: string): Profile {
    const entry = { name: CANARY, origin: "yours", path: folder } as const;
    const described = (route: string) => `---\nname: ${CANARY}\ndescription: ${this.word(route)}\n---\n`;
    const document = (text: string, name = CANARY): Document => ({ ...entry, name, text });
    writeAtomic(join(folder, "SKILL.md"), `${described("skills")}Nothing to do.\n`);
    const server = {
      transport: "stdio" as const,
      command: GUEST.node,
      args: [`${GUEST.bin}/canary-server.mjs`, this.word("mcp")],
      env: { OMH_CANARY: `\${USER}` },
    };
    const command = `---\ndescription: ${this.word("command-listed")}\n---\n${this.word("commands")} $ARGUMENTS\n`;
    return {
      ...profile,
      rules: [...profile.rules, document(this.word("rules"))],
      // First, because a harness cuts a long list short.
      skills: [{ ...entry, fingerprint: this.run }, ...profile.skills],
      mcp: [{ ...entry, ...server }, ...profile.mcp],
      commands: [document(command, COMMAND), ...profile.commands],
      subagents: [document(`${described("subagents")}Nothing to do.\n`), ...profile.subagents],
      hooks: [...profile.hooks, ...this.hooks()],
    };
  }
}
