import { PROCESS_CONTEXT, withContext } from "../../src/core/context.ts";

/** Linux can run what macOS would, since its `ps` takes the same flags. A Mac has no /proc. */
export const PLATFORMS: NodeJS.Platform[] = process.platform === "linux" ? ["linux", "darwin"] : ["darwin"];

export const on = <T>(platform: NodeJS.Platform, work: () => T, env = {}): T =>
  withContext({ ...PROCESS_CONTEXT, platform, env: { ...process.env, ...env } }, work);
