import { splitFrontMatter } from "../core/front-matter.ts";
import type { Capability } from "../profile/capabilities.ts";
import type { Entry, Hook, McpServer, Profile } from "../profile/types.ts";
import type { Adapter } from "./adapter.ts";
import { keeps } from "./render/documents.ts";
import { deliveryOf, toolNames } from "./render/hooks.ts";

export interface Dropped {
  capability: Capability;
  name: string;
  reason: string;
  origin: Entry["origin"];
}

/** A profile cut down to what one harness can express, and what that cost. */
export interface Fitted {
  profile: Profile;
  dropped: Dropped[];
}

function hookObstacle(adapter: Adapter, { on, tools, action }: Hook): string | undefined {
  const binding = adapter.capabilities.hooks;
  if (!binding?.events[on]) return `no \`${on}\` moment`;
  if (tools.length > 0 && tools.every((kind) => toolNames(adapter, kind).length === 0)) {
    return `no \`${tools.join("` or `")}\` tool`;
  }
  if (action.kind === "inject" && !deliveryOf(binding, on)) return `no way to inject text at \`${on}\``;
  if (action.kind === "refuse" && !binding.refuse) return "no way to refuse a tool call";
  return undefined;
}

export function fitProfile(adapter: Adapter, profile: Profile): Fitted {
  const { capabilities } = adapter;
  const dropped: Dropped[] = [];
  const fit = <T extends Entry>(
    capability: Capability,
    all: T[],
    obstacle?: (entry: T) => string | undefined,
  ) =>
    all.filter((entry) => {
      const reason = capabilities[capability] ? obstacle?.(entry) : `${adapter.name} has no ${capability}`;
      if (reason) dropped.push({ capability, name: entry.name, reason, origin: entry.origin });
      return !reason;
    });
  const transport = (server: McpServer) =>
    capabilities.mcp?.[server.transport] ? undefined : `no \`${server.transport}\` transport`;
  const clash = ({ name }: Entry) =>
    capabilities.commands?.render === "skills" && profile.skills.some((skill) => skill.name === name)
      ? "commands become skills here, and a skill has that name"
      : undefined;
  const fitted = {
    ...profile,
    rules: fit("rules", profile.rules),
    skills: fit("skills", profile.skills),
    mcp: fit("mcp", profile.mcp, transport),
    commands: fit("commands", profile.commands, clash),
    subagents: fit("subagents", profile.subagents),
    hooks: fit("hooks", profile.hooks, (hook) => hookObstacle(adapter, hook)),
  };
  if (capabilities.subagents && !keeps(capabilities.subagents, "tools")) {
    for (const { name, origin } of fitted.subagents.filter(({ text }) =>
      splitFrontMatter(text).blocks.has("tools"),
    )) {
      dropped.push({
        capability: "subagents",
        name: `the \`tools\` of ${name}`,
        reason: "it gets every tool",
        origin,
      });
    }
  }
  return { profile: fitted, dropped };
}

/** One line for each capability that lost something. Entries that share a reason are named together. */
export function droppedNotices(harness: string, dropped: readonly Dropped[]): string[] {
  const unique = <T>(all: T[]) => [...new Set(all)];
  return unique(dropped.map(({ capability }) => capability)).map((capability) => {
    const lost = dropped.filter((one) => one.capability === capability);
    const groups = unique(lost.map(({ reason }) => reason)).map((reason) => {
      const names = lost.filter((one) => one.reason === reason).map(({ name }) => name);
      return `${names.join(", ")} (${reason})`;
    });
    return `${harness} dropped ${capability}: ${groups.join("; ")}`;
  });
}
