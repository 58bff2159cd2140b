import type { Settings } from "./settings-schema.ts";

export interface Entry {
  name: string;
  /** Your catalogue, this repository, omh's opt-in hooks, or the omh feature that brings it. */
  origin: "yours" | "repo" | "shipped" | `feature:${string}`;
  /** The file or folder that it was read from, with symlinks resolved. */
  path: string;
}

/** A rule, command or subagent: Markdown, with any front matter still on it. */
export interface Document extends Entry {
  text: string;
}

/** A folder with a SKILL.md. */
export interface Skill extends Entry {
  /** Changes when the skill does. */
  fingerprint: string;
}

export type McpServer = Entry &
  (
    | { transport: "stdio"; command: string; args: string[]; env: Record<string, string> }
    | { transport: "http" | "sse"; url: string; headers: Record<string, string> }
  );

export const HOOK_MOMENTS = ["session-start", "turn-end", "before-tool", "after-tool"] as const;
type HookMoment = (typeof HOOK_MOMENTS)[number];

export const TOOL_KINDS = ["edit", "read", "shell", "search"] as const;
export type ToolKind = (typeof TOOL_KINDS)[number];

export interface Hook extends Entry {
  on: HookMoment;
  /** Empty means every tool. */
  tools: ToolKind[];
  stack?: string;
  when?: string;
  /** The seconds that a `refuse` hook's `when` may take. */
  timeout?: number;
  capture?: string;
  action: { kind: "run" | "inject" | "refuse"; text: string };
}

export interface Entries {
  rules: Document[];
  skills: Skill[];
  mcp: McpServer[];
  commands: Document[];
  subagents: Document[];
  hooks: Hook[];
}

/** What one checkout's sessions are given: the settings that won, and the entries that they select. */
export interface Profile extends Entries {
  settings: Settings;
  /** The features that are on. */
  features: string[];
  /** What a launch should mention, such as entries that `[use]` leaves out. */
  notices: string[];
}
