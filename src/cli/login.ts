import { OmhError } from "../core/errors.ts";
import type { Secret } from "../harness/accounts/capture.ts";
import { readAccount } from "../harness/accounts/store.ts";
import type { Adapter } from "../harness/adapter.ts";
import { canLogIn, type LoginContext, logIn } from "../session/login/login.ts";
import { connectTerminal } from "../ui/terminal/connect.ts";
import type { Cli } from "./context.ts";

/** As a plain terminal sends it, and as the two extended keyboard modes do. Not every login listens for it. */
const CTRL_C = ["\x03", "\x1b[99;5u", "\x1b[27;5;99~"];

export function loginContext(cli: Cli, otherwise: string): LoginContext {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new OmhError("a login needs a terminal", { remedy: otherwise });
  }
  return {
    ...{ repo: cli.repoIfAny(), reporter: cli.reporter, columns: process.stdout.columns || 80 },
    async converse(sandbox, program, interruptible) {
      const filterInput = (keys: Buffer) => (interruptible && CTRL_C.includes(`${keys}`) ? "detach" : keys);
      const { exited, code } = await connectTerminal(sandbox, program, { filterInput });
      return exited ? code : undefined;
    },
  };
}

export async function runLogin(
  cli: Cli,
  adapter: Adapter,
  account: string,
  full = false,
): Promise<Secret | undefined> {
  const storeKey = `Store a key instead: omh auth set ${adapter.name} ${account} < key.txt`;
  readAccount(adapter.name, account);
  if (!canLogIn(adapter)) {
    throw new OmhError(`${adapter.name}'s adapter does not say where a login is saved`, { remedy: storeKey });
  }
  const context = loginContext(cli, storeKey);
  return cli.dryRun ? undefined : logIn(adapter, full, context);
}
