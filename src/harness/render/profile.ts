import { stringify } from "smol-toml";
import { GUEST } from "../../core/paths.ts";
import { merged, type Tree } from "../../core/tree.ts";
import { CAPABILITIES, type Capability } from "../../profile/capabilities.ts";
import type { Profile, Skill } from "../../profile/types.ts";
import type { Adapter } from "../adapter.ts";
import type { Patch } from "../guest/manifest.ts";
import { fill } from "../template.ts";
import { renderDocument, renderRules } from "./documents.ts";
import { renderEvents, renderHookTable } from "./hooks.ts";
import { renderServers } from "./mcp.ts";

/** A profile in one harness's words. Every path is as the sandbox sees it. */
export interface Rendered {
  files: { path: string; content: string }[];
  /** Skills, each to be copied to its `path`. */
  folders: { path: string; skill: Skill }[];
  /** Parts of files that the harness writes too. */
  patches: Patch[];
  /** What the hook runtime reads. */
  hookTable: string;
}

export interface RenderOptions {
  /** The command that the harness calls for a hook. */
  runtime?: string;
  /** Variables that every MCP server must inherit. */
  inherited?: readonly string[];
}

export interface Target {
  capability: Capability;
  path: string;
  /** omh owns a file or a folder whole, and only adds keys to a shared file. */
  kind: "file" | "folder" | "shared";
}

/** Every place to which an adapter sends a capability. */
export function targetsOf({ capabilities }: Adapter): Target[] {
  const hooks = capabilities.hooks?.render === "plugin" ? "file" : "shared";
  const kinds: Partial<Record<Capability, Target["kind"]>> = { rules: "file", mcp: "shared", hooks };
  return CAPABILITIES.flatMap((capability) => {
    const binding = capabilities[capability];
    const paths = binding ? [binding.path, ...binding.also] : [];
    const kind = kinds[capability] ?? "folder";
    return paths.map((path) => ({ capability, path: path.replace(/\/+$/, ""), kind }));
  });
}

/** `profile` must have been through `fitProfile`. */
export function renderProfile(adapter: Adapter, profile: Profile, options: RenderOptions = {}): Rendered {
  const { runtime = `${GUEST.bin}/hook`, inherited } = options;
  const { mcp, hooks } = adapter.capabilities;
  const hookTable = hooks ? renderHookTable(adapter, hooks, profile.hooks) : "";
  const rendered: Rendered = { files: [], folders: [], patches: [], hookTable };
  for (const { capability, path, kind } of targetsOf(adapter)) {
    if (capability === "rules") {
      rendered.files.push({ path, content: renderRules(profile.rules) });
    } else if (capability === "skills") {
      rendered.folders.push(...profile.skills.map((skill) => ({ path: `${path}/${skill.name}`, skill })));
    } else if (capability === "mcp" && mcp) {
      rendered.patches.push({
        path,
        value: renderServers(mcp, profile.mcp, inherited),
        expand: !mcp.variable,
        entries: mcp.key,
      });
    } else if (capability === "hooks" && hooks) {
      if (kind === "shared") rendered.patches.push({ path, value: renderEvents(hooks, runtime) });
      else rendered.files.push({ path, content: fill(adapter.pluginSource ?? "", { runtime }) });
    } else if (capability === "commands" || capability === "subagents") {
      const binding = adapter.capabilities[capability];
      const documents = binding ? profile[capability].map((entry) => renderDocument(binding, entry)) : [];
      rendered.files.push(...documents.map(({ name, content }) => ({ path: `${path}/${name}`, content })));
    }
  }
  return rendered;
}

/** Patches as whole files, for a place where there is nothing to merge them into. JSON is valid YAML. */
export function patchesAsFiles(patches: readonly Patch[]): Rendered["files"] {
  const trees = new Map<string, Tree>();
  for (const { path, value } of patches) trees.set(path, merged(trees.get(path) ?? {}, value));
  return [...trees].map(([path, tree]) => ({
    path,
    content: `${path.endsWith(".toml") ? stringify(tree) : JSON.stringify(tree, null, 2)}\n`,
  }));
}
