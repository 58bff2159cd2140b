import type { Tree } from "../../core/tree.ts";

/** Keys to merge into a JSON, TOML or YAML file. */
export interface Patch {
  path: string;
  value: Tree;
  /** Whether `${NAME}` in its values is replaced from the sandbox's environment. */
  expand?: boolean;
  /** The key of a table whose entries leave whole, with whatever the harness added to them: half a server is invalid. */
  entries?: string;
}

export interface RulesBridge {
  /** The harness's personal rules file. */
  path: string;
  /** The project's files that the harness finds by itself. It reads the first that exists. */
  project: string[];
  imports: boolean;
}

export interface ProjectGuards {
  /** The project's files in which the harness finds hooks by itself. */
  files: string[];
  /** The harness's personal file of hooks, the key that holds them, and the event before a tool. */
  path: string;
  key: string;
  event: string;
  /** Whether the project's files can switch a hook off by its name, and replace the whole table. */
  canDrop: boolean;
}

/** What the host staged, and where in the home it belongs. */
export interface Manifest {
  /** Each path in the home, and the read-only file or folder that it points at. */
  links: Record<string, string>;
  /** A later patch wins. */
  patches: Patch[];
  rules?: RulesBridge;
  guards?: ProjectGuards;
}
