import { context } from "../core/context.ts";
import { findLogin } from "./login.ts";
import type { GitHub, Pacing } from "./octokit.ts";

export type { GitHub };

/** Finds the user's login for `api` and loads the client. It asks GitHub nothing. */
export async function connectGitHub(api: URL, env = context().env, pacing?: Pacing): Promise<GitHub> {
  const login = await findLogin(api, env);
  const { clientFor } = await import("./octokit.ts");
  return clientFor(login, pacing);
}
