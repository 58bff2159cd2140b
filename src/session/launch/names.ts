import { OmhError, UsageError } from "../../core/errors.ts";
import { isSessionId, type Repo } from "../../core/session.ts";
import { isHarness } from "../harnesses.ts";
import { sessionCalled } from "../records.ts";

/** A name stands where an id or a harness can, so it must not be mistaken for either. */
export function requireFreeName(repo: Repo, name: string | undefined): void {
  if (name === undefined) return;
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u.test(name) || isSessionId(name) || isHarness(name)) {
    throw new UsageError(
      `a session cannot be called ${name}`,
      "Use up to 64 letters, digits, dots, dashes and underscores, and not an id or a harness's name.",
    );
  }
  const holder = sessionCalled(repo, name);
  if (holder) {
    throw new OmhError("already_exists", `${holder.id} is already called ${name}`, {
      remedy: `Choose another name, or rejoin it: omh ${name} resume`,
    });
  }
}
