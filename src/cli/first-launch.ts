import { placed } from "../accounts/capture.ts";
import { environmentKeys } from "../accounts/credential.ts";
import { storeAccount } from "../accounts/login/accounts.ts";
import { canLogIn, LoginFailed } from "../accounts/login/login.ts";
import { accountNames, DEFAULT_ACCOUNT } from "../accounts/store.ts";
import { type Adapter, loadAdapter } from "../harness/adapter.ts";
import { offerImport } from "../harness/transfer/offer.ts";
import { loadSettings } from "../profile/profile.ts";
import type { LaunchRequest } from "../session/launch/request.ts";
import type { Cli } from "./context.ts";
import { runLogin } from "./login.ts";

function lacksLogin(adapter: Adapter, { repo, account }: LaunchRequest): boolean {
  if (account || accountNames(adapter.name).length > 0 || environmentKeys(adapter).length > 0) return false;
  const settings = loadSettings(repo);
  const variables = adapter.providers.flatMap((one) => [...one.keys, one["base-url-variable"] ?? ""]);
  return !settings.account && !variables.some((name) => name in settings.env) && canLogIn(adapter);
}

/** Before a harness first starts in a session, on a terminal: brings the user's setup and login in, if they are not there yet. */
export async function welcome(cli: Cli, request: LaunchRequest, args: string[]): Promise<void> {
  const adapter = loadAdapter(request.harness);
  if (args.some((arg) => ["--help", "-h", "--version"].includes(arg))) return;
  await offerImport(cli.reporter);
  if (!lacksLogin(adapter, request)) return;
  const { name } = adapter;
  cli.reporter.notice(`${name} has no login yet, so that comes first. To use a key: omh auth set ${name}`);
  try {
    const secret = await runLogin(cli, adapter, DEFAULT_ACCOUNT);
    if (secret) await storeAccount(adapter, DEFAULT_ACCOUNT, () => placed(secret, false));
  } catch (error) {
    // Some users pay in a way that omh cannot see, and some models are free.
    const question = `No login was stored. Start ${name} without one?`;
    if (!(error instanceof LoginFailed && (await cli.reporter.confirm(question)))) throw error;
  }
}
