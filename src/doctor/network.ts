import { chooseCredential, keysOf } from "../accounts/credential.ts";
import { GUEST } from "../core/paths.ts";
import { type Reporter, silentReporter } from "../core/reporter.ts";
import { baseUrlsIn } from "../gateway/trusted-urls.ts";
import type { Adapter } from "../harness/adapter.ts";
import { harnessCommand } from "../harness/command.ts";
import { call } from "../sandbox/call.ts";
import { guestOf, runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { withSandbox } from "../session/launch/launch.ts";
import { type Check, fail, pass, skip } from "./check.ts";
import { forTrial, lastWords } from "./trial.ts";

/** No resolver answers for this domain, so nothing is reached even if the check fails. */
const UNLISTED_HOST = "unlisted.omh.invalid";

export async function networkCheck(sandbox: Sandbox): Promise<Check> {
  const { network } = sandbox.input.profile.settings;
  if (network === "open") return skip("network", 'network is "open", so no host is refused');
  if ((await call(guestOf(sandbox), "countRoutes", {})) > 0)
    return fail(
      "network",
      "the sandbox has a route that does not pass the gateway. Check the engine: omh setup",
    );
  if (network === "none") return pass("network", "the sandbox has loopback alone");
  const asked = await call(guestOf(sandbox), "fetchPage", { url: `http://${UNLISTED_HOST}/` });
  return asked.stdout.includes(`omh blocked ${UNLISTED_HOST}`) && asked.stdout.endsWith("403")
    ? pass("network", "an unlisted host was refused, and there is no other route out")
    : fail("network", `the gateway did not refuse an unlisted host: curl ${lastWords(asked)}`);
}

/** What the sandbox holds is brought out and searched here, since a search inside would take the key in. */
async function findInside(sandbox: Sandbox, words: string[]): Promise<Set<string>> {
  const folders = [GUEST.home, GUEST.work, "/omh/profile", "/omh/net", "/tmp"];
  const running = await call(guestOf(sandbox), "dumpReadable", { folders });
  const found = new Set<string>();
  const overlap = Math.max(...words.map(({ length }) => length));
  let text = "";
  running.stderr.resume();
  for await (const chunk of running.stdout) {
    text = text.slice(-overlap) + chunk.toString("latin1");
    for (const word of words) if (text.includes(word)) found.add(word);
  }
  running.close();
  return found;
}

async function searchFor(sandbox: Sandbox, adapter: Adapter): Promise<Check> {
  const keys = keysOf(sandbox.input.credential);
  await runInSandbox(sandbox, [
    "timeout",
    "60",
    ...harnessCommand(adapter, ["--version"], sandbox.input.profile.settings),
  ]);
  const found = await findInside(
    sandbox,
    keys.flatMap(({ value, placeholder }) => [value, placeholder]),
  );
  const names = (some: typeof keys) => some.map(({ variable }) => variable).join(", ");
  const inside = keys.filter(({ value }) => found.has(value));
  if (inside.length > 0) {
    const advice = "Take it out of [env], your MCP servers' variables, carry_in and the repository.";
    return fail("key-outside", `the value of ${names(inside)} is in the sandbox. ${advice}`);
  }
  return keys.every(({ placeholder }) => found.has(placeholder))
    ? pass("key-outside", `its files, variables and processes hold only a placeholder for ${names(keys)}`)
    : fail(
        "key-outside",
        "the search did not find the placeholder either, so it proves nothing. Run it again.",
      );
}

/** The stand-in model takes no key, so this needs a second session, launched as the user's own are. */
export function keyCheck(
  { session, input }: Sandbox,
  chosen: string | undefined,
  { tidying }: Reporter,
): Promise<Check> | Check {
  const { adapter, profile } = input;
  const account = chosen ?? profile.settings.account;
  const credential =
    adapter &&
    chooseCredential(adapter, { account, required: false, named: baseUrlsIn(session.repo, adapter) });
  if (credential?.login?.kept.inside) return skip("key-outside", "this login is kept inside the sandbox");
  if (!adapter || !credential || keysOf(credential).length === 0) return skip("key-outside", "no key is set");
  const purpose = { kind: "inspection", adjust: forTrial } as const;
  const request = { repo: session.repo, harness: adapter.name, account, purpose };
  return withSandbox(request, { ...silentReporter, tidying }, ({ sandbox }) => searchFor(sandbox, adapter));
}
