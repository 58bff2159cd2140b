import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { shellCommand } from "../../src/core/text.ts";

const SCRIPTS = {
  systemctl: "service-manager.mjs",
  loginctl: "service-manager.mjs",
  launchctl: "service-manager.mjs",
  security: "security.mjs",
};

/** Stand-ins for the system's own programs, in a new folder. With `PATH`, nothing reaches the real ones. */
export function standInPrograms(folder: string) {
  mkdirSync(folder, { recursive: true });
  for (const [name, script] of Object.entries(SCRIPTS)) {
    const node = [process.execPath, join(import.meta.dirname, "host-programs", script), name];
    const command = shellCommand(["env", `STAND_IN_STATE=${folder}`, ...node]);
    writeFileSync(join(folder, name), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  }
  const calls = join(folder, "calls");
  return {
    PATH: `${folder}${delimiter}${process.env.PATH}`,
    set: (name: string, text = "") => writeFileSync(join(folder, name), text),
    calls: () => (existsSync(calls) ? readFileSync(calls, "utf8").trimEnd().split("\n") : []),
  };
}
