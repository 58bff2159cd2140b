import type { Secret } from "../accounts/capture.ts";
import { canLogIn, type LoginContext, logIn } from "../accounts/login/login.ts";
import { accountFile, readAccount } from "../accounts/store.ts";
import { OmhError } from "../core/errors.ts";
import type { Adapter } from "../harness/adapter.ts";
import { fill } from "../harness/template.ts";
import { connectTerminal } from "../ui/terminal/connect.ts";
import type { Cli } from "./context.ts";

export function loginContext(cli: Cli, otherwise: string): LoginContext {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new OmhError("needs_terminal", "a login needs a terminal", { remedy: otherwise });
  }
  return {
    ...{ repo: cli.repoIfAny(), reporter: cli.reporter, columns: process.stdout.columns || 80 },
    async converse(sandbox, program, interruptible) {
      const { exited, code } = await connectTerminal(sandbox, program, { interruptible });
      return exited ? code : undefined;
    },
  };
}

export async function runLogin(
  cli: Cli,
  adapter: Adapter,
  account: string,
  inside = false,
): Promise<Secret | undefined> {
  const storeKey = `Store a key instead: omh auth set ${adapter.name} ${account} < key.txt`;
  readAccount(adapter.name, account);
  if (!canLogIn(adapter)) {
    throw new OmhError("unsupported", `${adapter.name}'s adapter does not say where a login is saved`, {
      remedy: storeKey,
    });
  }
  const context = loginContext(cli, storeKey);
  const stored = (inside ? undefined : adapter.auth["long-lived"]?.stores) ?? adapter.auth.stores;
  if (stored) cli.reporter.notice(fill(stored, { file: accountFile(adapter.name, account) }));
  return cli.dryRun ? undefined : logIn(adapter, inside, context);
}
