import type { Session } from "../core/session.ts";
import { probeFileSystem } from "../host/file-system.ts";
import type { GitConfig } from "./config.ts";
import type { GitSettings } from "./layout.ts";

// A checkout and omh's home can be on different file systems: in WSL, one is often a Windows drive.

const GIT_DEFAULTS = {
  "core.ignorecase": "false",
  "core.precomposeunicode": "false",
  "core.filemode": "true",
  "core.symlinks": "true",
};

/** What git must be told of the file system under a session's files. */
export function settingsOfWorktree({ run }: Session): GitSettings {
  const traits = probeFileSystem(run);
  return {
    "core.ignorecase": `${traits.ignoresCase}`,
    "core.precomposeunicode": `${traits.ignoresNormalization}`,
    "core.filemode": `${traits.keepsModes}`,
    "core.symlinks": `${traits.makesLinks}`,
  };
}

/** The same of the checkout, as `key=value`, for when a session's repository reads the files there. */
export function settingsOfCheckout(config: GitConfig): string[] {
  return Object.entries(GIT_DEFAULTS).map(([key, usual]) => `${key}=${config.get(key) ?? usual}`);
}
