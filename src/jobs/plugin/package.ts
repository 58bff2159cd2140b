import { readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../core/digest.ts";
import { readText, writeAtomic } from "../../core/files.ts";
import { shipped } from "../../core/paths.ts";
import { inHome } from "../../home/layout.ts";
import { omhVersion } from "../../profile/shipped-data.ts";

export const PLUGIN_HARNESSES = ["claude", "codex"] as const;
export type PluginHarness = (typeof PLUGIN_HARNESSES)[number];

export const PLUGIN_ID = "omh@omh";
const FOLDER = "./plugins/omh";
const DESCRIPTION = "Teaches the agent omh's commands";

/** Each harness installs plugins from a marketplace, so the package is a marketplace of one. */
const MARKETPLACES = {
  claude: { path: ".claude-plugin/marketplace.json", source: FOLDER },
  codex: { path: ".agents/plugins/marketplace.json", source: { source: "local", path: FOLDER } },
};

export const pluginPath = (harness: PluginHarness): string => inHome.plugins(harness);

const skill = () => readFileSync(shipped("base-set", "plugin", "SKILL.md"), "utf8");

/** Harnesses cache a plugin by its version, so that changes whenever its text does. */
export const pluginVersion = (): string => `${omhVersion()}-h${digest(skill())}`;

function filesOf(harness: PluginHarness): [path: string, text: string][] {
  const { path, source } = MARKETPLACES[harness];
  const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
  const about = { name: "omh", description: DESCRIPTION };
  const files = {
    [path]: json({ ...about, owner: { name: "omh" }, plugins: [{ name: "omh", source }] }),
    [`${FOLDER}/.${harness}-plugin/plugin.json`]: json({
      ...about,
      version: pluginVersion(),
      author: { name: "omh" },
    }),
    [`${FOLDER}/skills/omh/SKILL.md`]: skill(),
  };
  return Object.entries(files).map(([name, text]) => [join(pluginPath(harness), name), text]);
}

export function packageState(harness: PluginHarness): "missing" | "stale" | "current" {
  const found = filesOf(harness).map(([path, text]) => ({ had: readText(path), text }));
  if (found.every(({ had }) => had === undefined)) return "missing";
  return found.every(({ had, text }) => had === text) ? "current" : "stale";
}

export function writePackage(harness: PluginHarness): void {
  for (const [path, text] of filesOf(harness)) writeAtomic(path, text, 0o644);
}
