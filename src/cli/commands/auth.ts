import type { Command } from "commander";
import { placed, type Secret } from "../../accounts/capture.ts";
import { loginOnHost } from "../../accounts/from-host.ts";
import {
  addAccount,
  editAccount,
  keyFor,
  listSources,
  NOTHING_STORED,
  probeAccounts,
  removeAccount,
} from "../../accounts/login/accounts.ts";
import { harnessFor, logInToServer, remoteServer } from "../../accounts/login/login.ts";
import { removeServerLogins } from "../../accounts/logins.ts";
import { describeKey } from "../../accounts/status.ts";
import { DEFAULT_ACCOUNT } from "../../accounts/store.ts";
import { UsageError } from "../../core/errors.ts";
import { printableLine } from "../../core/text.ts";
import { baseUrlsIn } from "../../gateway/trusted-urls.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import { readSecret } from "../../ui/secret.ts";
import { headed, table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { loginContext, runLogin } from "../login.ts";

const BASE_URL_HELP = "the one address that the key is sent to";

const INSIDE_HELP = "give the sandbox the login's access token, which its agent can then read";

interface LoginOptions {
  import?: true;
  inside?: true;
  full?: true;
  baseUrl?: string;
}

async function store(cli: Cli, adapter: Adapter, account: string, secret: Secret | undefined): Promise<void> {
  const harness = adapter.name;
  const { replaced, hasOthers } = await addAccount(adapter, account, cli.dryRun ? undefined : secret);
  const key = secret?.key;
  const what = key ? describeKey(adapter, key, secret.baseUrl) : "the login";
  cli.out.answer({ harness, account, kind: key ? "key" : "login", replaced, dryRun: cli.dryRun }, () => [
    `${cli.dryRun ? "Would store" : "Stored"} ${what} as ${harness}'s account ${account}${replaced ? ", in place of what it held" : ""}.`,
    ...(hasOthers
      ? [`Use it once: omh -a ${account} ${harness}`, `Or in a checkout: omh repo set account ${account}`]
      : []),
  ]);
}

function status(cli: Cli, harness?: string): void {
  const found = listSources(cli.repoIfAny(), harness);
  const rows = found.map(({ harness, account, kind, detail, chosen }) => [
    harness,
    account ?? "-",
    kind,
    printableLine(detail),
    chosen ? "yes" : "",
  ]);
  const heads = ["HARNESS", "ACCOUNT", "KIND", "DETAIL", "USED HERE"];
  cli.out.answer({ sources: found }, () =>
    rows.length > 0 ? headed(cli.out, heads, rows) : `No login or key.\n${NOTHING_STORED}`,
  );
}

async function probe(cli: Cli, harness?: string, named?: string): Promise<void> {
  const probes = await probeAccounts(cli.repoIfAny(), { harness, named, dryRun: cli.dryRun }, cli.reporter);
  const rows = probes.map(({ harness, account, status, detail }) => [
    harness,
    account ?? "(environment)",
    cli.out.paint(status === "works" ? "green" : "red", status),
    printableLine(detail),
  ]);
  cli.out.answer({ probes }, () => table(rows));
  if (probes.some(({ status }) => status !== "works")) process.exitCode = 1;
}

async function remove(
  cli: Cli,
  harness: string,
  named: string | undefined,
  { mcp }: { mcp?: true },
): Promise<void> {
  const adapter = loadAdapter(harness);
  const account = mcp ? null : await removeAccount(adapter, named, cli.dryRun);
  if (mcp) await removeServerLogins(cli.repo(), harness, cli.dryRun);
  const what = account ? `account ${account}` : "MCP logins for this repository";
  cli.out.answer(
    { harness, account, dryRun: cli.dryRun },
    () => `${cli.dryRun ? "Would remove" : "Removed"} ${harness}'s ${what}. Only the provider can revoke it.`,
  );
}

async function edit(
  cli: Cli,
  harness: string,
  named: string | undefined,
  { baseUrl, inside, outside }: LoginOptions & { outside?: true },
): Promise<void> {
  if ([baseUrl, inside, outside].filter((option) => option !== undefined).length !== 1)
    throw new UsageError(
      "give one of --base-url, --inside and --outside",
      `For example: omh auth edit ${harness} --outside`,
    );
  const changes = { baseUrl, inside: inside ?? (outside && false) };
  const { account, detail } = await editAccount(loadAdapter(harness), named, changes, cli.dryRun);
  cli.out.answer(
    { harness, account, detail, dryRun: cli.dryRun },
    () => `${harness}'s account ${account} ${cli.dryRun ? "would be" : "is"}: ${detail}.`,
  );
}

async function server(cli: Cli, name: string, harness: string | undefined): Promise<void> {
  const repo = cli.repo();
  const adapter = harnessFor(repo, harness);
  const remote = remoteServer(repo, adapter, name);
  const context = loginContext(cli, "Give the server a token as a header instead: omh config mcp add --help");
  if (!cli.dryRun) await logInToServer(adapter, remote, { ...context, repo });
  cli.out.answer(
    { server: name, harness: adapter.name, dryRun: cli.dryRun },
    () =>
      `${cli.dryRun ? "Would log" : "Logged"} ${adapter.name} in to ${name}, for this repository's sessions from their next launch.`,
  );
}

const auth: DefineCommand = (command, cli) => {
  const verb = (name: string, summary: string, ...examples: string[]): Command =>
    explain(command.command(name), summary, ...examples);
  explain(
    command,
    "Log in to a harness, or store a key",
    "omh auth claude",
    "omh auth codex work",
    "omh auth gemini --import",
  )
    .argument("[harness]", "with none, it shows what is stored")
    .argument("[account]", "a name for the login", DEFAULT_ACCOUNT)
    .option("--import", "copy this machine's key or login, if it does not rotate")
    .option("--inside", INSIDE_HELP)
    .option("--full", "the same as --inside")
    .option("--base-url <url>", BASE_URL_HELP)
    .action(async (harness: string | undefined, account: string, options: LoginOptions) => {
      if (options.baseUrl !== undefined && !options.import)
        throw new UsageError("--base-url is for a key", "For example: omh auth set claude --base-url <url>");
      const inside = Boolean(options.inside ?? options.full);
      if (!harness && (options.import || inside))
        throw new UsageError("name a harness", "For example: omh auth codex --import");
      if (!harness) return status(cli);
      const adapter = loadAdapter(harness);
      const secret = options.import
        ? await loginOnHost(
            adapter,
            { given: options.baseUrl, named: baseUrlsIn(cli.repoIfAny(), adapter) },
            cli.reporter,
          )
        : await runLogin(cli, adapter, account, inside);
      await store(cli, adapter, account, secret && placed(secret, inside));
    });
  verb("set", "Store a key or long-lived token from standard input", "omh auth set claude work < key.txt")
    .argument("<harness>")
    .argument("[account]", "a name for it", DEFAULT_ACCOUNT)
    .option("--as <variable>", "which of the harness's key variables it is")
    .option("--base-url <url>", BASE_URL_HELP)
    .action(async (harness: string, account: string, _own: object, self: Command) => {
      const options = { ...self.optsWithGlobals<{ as?: string; baseUrl?: string }>(), repo: cli.repoIfAny() };
      const adapter = loadAdapter(harness);
      const secret = await keyFor(adapter, account, options, (most) => readSecret("Key (not shown):", most));
      await store(cli, adapter, account, secret);
    });
  verb(
    "edit",
    "Change where a key goes, or whether a login is inside the sandbox",
    "omh auth edit opencode --inside",
    "omh auth edit claude work --base-url https://llm.example.com",
  )
    .argument("<harness>")
    .argument("[account]")
    .option("--base-url <url>", BASE_URL_HELP)
    .option("--inside", INSIDE_HELP)
    .option("--outside", "keep the login's tokens in the gateway, which is the default")
    .action((harness: string, account: string | undefined, _own: object, self: Command) =>
      edit(cli, harness, account, self.optsWithGlobals()),
    );
  verb("status", "Show each login and key, masked", "omh auth status")
    .argument("[harness]")
    .action((harness?: string) => status(cli, harness));
  verb("probe", "Test logins and keys with one short request each", "omh auth probe claude work")
    .argument("[harness]")
    .argument("[account]")
    .action((harness?: string, account?: string) => probe(cli, harness, account));
  verb(
    "mcp",
    "Log in to a remote MCP server, for this repository",
    "omh auth mcp linear",
    "omh auth mcp linear codex",
  )
    .argument("<name>")
    .argument("[harness]", "by default, the one used last")
    .action((name: string, harness?: string) => server(cli, name, harness));
  verb("rm", "Remove an account", "omh auth rm claude work")
    .argument("<harness>")
    .argument("[account]")
    .option("--mcp", "remove this repository's MCP logins instead")
    .action((harness: string, account: string | undefined, options: { mcp?: true }) =>
      remove(cli, harness, account, options),
    );
};

export default auth;
