import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { context, userHome } from "../../core/context.ts";
import { messageOf, OmhError } from "../../core/errors.ts";
import { readText, writeAtomic } from "../../core/files.ts";
import { shipped } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { shellCommand } from "../../core/text.ts";
import { omhHome } from "../../home/layout.ts";
import { sessionsOf } from "../../home/sessions.ts";
import { aliasPattern, replaceAliases } from "../../session/ssh-aliases.ts";
import { hostKeyAlias, keyFiles } from "./keys.ts";

export const userConfig = (): string => join(userHome(), ".ssh", "config");
export const INCLUDE_LINE = "Include ~/.ssh/config.d/omh";

/** An editor that starts from the desktop has none of the shell's variables. */
const ENGINE_CHOICE = ["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"];

function literal(text: string): string {
  if (!/[\r\n]/.test(text)) return text.replaceAll("%", "%%");
  throw new OmhError("invalid_settings", "ssh's configuration cannot name a path with a line break in it", {
    evidence: JSON.stringify(text),
    remedy: "Set OMH_HOME to another folder, or use: omh shell",
  });
}

const quoted = (path: string) => `"${literal(path).replace(/["\\]/g, "\\$&")}"`;

/** Beside the pattern, the names are for editors that list hosts. */
function hostBlock(repo: Repo): string {
  const { user, knownHosts } = keyFiles(repo);
  const engine = ENGINE_CHOICE.flatMap((name) =>
    context().env[name] ? `${name}=${context().env[name]}` : [],
  );
  const omh = ["env", `OMH_HOME=${omhHome()}`, ...engine, process.execPath, shipped("dist", "omh.cjs")];
  const aliases = sessionsOf(repo).map(({ container }) => container);
  return [
    `Host ${[aliasPattern(repo), ...aliases].join(" ")}`,
    `ProxyCommand ${literal(shellCommand(omh))} ssh-proxy '%n'`,
    "HostName %h",
    "User agent",
    `IdentityFile ${quoted(user)}`,
    "IdentitiesOnly yes",
    "IdentityAgent none",
    "PreferredAuthentications publickey",
    `HostKeyAlias ${hostKeyAlias(repo)}`,
    `UserKnownHostsFile ${quoted(knownHosts)}`,
    "StrictHostKeyChecking yes",
    "UpdateHostKeys no",
    "ForwardAgent no",
    "ForwardX11 no",
    "ControlPath none",
  ].join("\n  ");
}

export const writeAliases = (repo: Repo): Promise<void> => replaceAliases(repo, hostBlock(repo));

/** An Include below a Host or Match line applies to that host alone. */
export function includesAliases(config: string): boolean {
  const [top = ""] = config.split(/^\s*(?:host|match)[\s=]/im);
  return /^\s*include[\s=].*config\.d\/(omh|\*)"?(\s|$)/im.test(top);
}

/** Whether plain ssh knows the aliases now. The user's own file is changed only after a yes. */
export async function offerInclude(reporter: Reporter): Promise<boolean> {
  if (includesAliases(readText(userConfig()) ?? "")) return true;
  const question = `Put "${INCLUDE_LINE}" at the top of ${userConfig()}, so that ssh and editors know omh's sessions?`;
  if (!(await reporter.confirm(question))) return false;
  try {
    // Through a link, because dotfile managers keep the real file elsewhere.
    const file = existsSync(userConfig()) ? realpathSync(userConfig()) : undefined;
    const text = Buffer.concat([Buffer.from(`${INCLUDE_LINE}\n\n`), ...(file ? [readFileSync(file)] : [])]);
    writeAtomic(file ?? userConfig(), text, file ? statSync(file).mode : undefined);
  } catch (error) {
    throw new OmhError("file_error", `cannot write ${userConfig()}`, {
      evidence: messageOf(error),
      remedy: `Put this line at its top yourself: ${INCLUDE_LINE}`,
    });
  }
  return true;
}
