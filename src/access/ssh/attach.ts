import { agreeing, type Reporter, silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { startSandbox } from "../../session/launch/launch.ts";
import { aliasFile } from "../../session/ssh-aliases.ts";
import { offerInclude, writeAliases } from "./config.ts";
import { defaultEditor, editorCommand, editorNames, runEditor, sshUrl } from "./editors.ts";
import { ensureKeys } from "./keys.ts";

export interface Ways {
  alias: string;
  url: string;
  config: string;
  /** Whether the user's SSH configuration includes omh's, which every editor needs. */
  included: boolean;
  /** The command for ssh, and for each editor. */
  recipes: Record<string, string[]>;
}

export interface Attached {
  ways: Ways;
  /** The editor that was run, or would be. It has no exit code if it is not installed. */
  editor?: { command: string[]; exitCode: number | undefined };
}

/** Makes a session reachable over SSH, and opens it in the named editor or the user's usual one, if there is one. */
export async function attach(
  session: Session,
  { named, yes, dryRun }: { named: string | undefined; yes: boolean; dryRun: boolean },
  reporter: Reporter,
): Promise<Attached> {
  const name = named ?? defaultEditor();
  const command = name === undefined ? undefined : editorCommand(name, session);
  if (!dryRun) {
    await Promise.all([ensureKeys(session.repo), startSandbox(session, reporter)]);
    await writeAliases(session.repo);
  }
  const included = await offerInclude(dryRun ? silentReporter : yes ? agreeing(reporter) : reporter);
  const recipes = {
    ssh: ["ssh", ...(included ? [] : ["-F", aliasFile()]), session.container],
    ...Object.fromEntries(editorNames().map((each) => [each, editorCommand(each, session)])),
  };
  const ways = { alias: session.container, url: sshUrl(session), config: aliasFile(), included, recipes };
  if (!command || !(included || dryRun)) return { ways };
  return { ways, editor: { command, exitCode: dryRun ? undefined : await runEditor(command) } };
}
