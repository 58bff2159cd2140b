export const CAPABILITIES = ["rules", "skills", "mcp", "commands", "subagents", "hooks"] as const;

export type Capability = (typeof CAPABILITIES)[number];

export const SWITCHABLE_FEATURES = ["codegraph", "memory", "git-notice"] as const;

export type SwitchableFeature = (typeof SWITCHABLE_FEATURES)[number];
