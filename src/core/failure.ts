import { codeOf, isOmhError, messageOf, OmhError } from "./errors.ts";

const SYSTEM_REMEDIES: Record<string, string> = {
  ENOSPC: "The disk is full. Free some space (omh prune may help), then run the command again.",
  EDQUOT: "Your disk quota is used up. Free some space (omh prune may help), then run the command again.",
  EACCES: "Fix the permissions of that path, then run the command again.",
  EROFS: "That path is read-only. OMH_HOME can name another place for omh's files.",
};

/** Gives whatever was thrown a code and a remedy, for a front end to show. */
export function asOmhError(error: unknown): OmhError {
  if (isOmhError(error)) return error;
  if (messageOf(error).includes("uv_cwd"))
    return new OmhError("file_error", "the current folder has been removed", {
      remedy: "Change to one that is there.",
    });
  const system = codeOf(error) ?? "";
  const remedy = SYSTEM_REMEDIES[system];
  if (remedy)
    return new OmhError(/^E(NOSPC|DQUOT)$/.test(system) ? "disk_full" : "file_error", messageOf(error), {
      remedy,
    });
  return new OmhError("internal_error", `unexpected failure: ${messageOf(error)}`, {
    evidence: error instanceof Error ? error.stack : undefined,
    remedy: "This is a bug in omh. Please report it with the lines above.",
  });
}
