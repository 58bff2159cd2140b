import { OmhError, UsageError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { editSettings } from "../profile/edit.ts";
import { loadSettings } from "../profile/profile.ts";
import { confirmLists } from "./confirm.ts";
import { grantedSessions, readGrant, relist } from "./grants.ts";
import {
  endpointOf,
  entryFor,
  formatPattern,
  type HostPattern,
  isListed,
  isLoopback,
  parsePattern,
} from "./guest/hosts.ts";
import { wayTo } from "./guest/policy.ts";

export interface Relisting {
  /** The entries that were added or removed. */
  changed: string[];
  allowHosts: string[];
  /** The running sessions that have been given the new list. */
  sessions: string[];
  /** Those for which the gateway has said that it applies the list. */
  inForce: string[];
  warnings: string[];
}

function requirePattern(text: string, verb: string): HostPattern {
  const pattern = parsePattern(text);
  if (pattern) return pattern;
  if (text === "*")
    throw new UsageError("* is not a host", "To let sandboxes reach everything: omh repo set network open");
  const meant = endpointOf(text);
  throw new UsageError(
    `${text} is not a host`,
    meant
      ? `Name the host alone: omh ${verb} ${entryFor(meant)}`
      : `Give a name, *.domain or IP address, with a port if need be: omh ${verb} example.com:8443`,
  );
}

const canonical = (entry: string) => {
  const pattern = parsePattern(entry);
  return pattern ? formatPattern(pattern) : entry;
};

async function change(repo: Repo, dryRun: boolean, edit: (list: string[]) => string[]): Promise<Relisting> {
  let [before, after]: string[][] = [];
  const changes = ({ allow_hosts }: { allow_hosts: string[] }) => {
    [before, after] = [allow_hosts, edit(allow_hosts)];
    return `${before}` === `${after}` ? [] : [{ path: ["allow_hosts"], value: after }];
  };
  await editSettings(repo, "local", changes, { dryRun });
  const [old = [], allowHosts = []] = [before, after];
  const sessions = dryRun ? grantedSessions(repo) : await relist(repo, () => loadSettings(repo).allow_hosts);
  const { inForce, unconfirmed } = await confirmLists(repo, dryRun ? [] : sessions);
  return {
    changed: [...allowHosts, ...old].filter((entry) => allowHosts.includes(entry) !== old.includes(entry)),
    allowHosts,
    sessions: sessions.map(({ id }) => id),
    inForce: inForce.map(({ id }) => id),
    warnings: unconfirmed.map(
      ({ id }) =>
        `the gateway has not said that it has the new list for ${id}, so the old one may still apply. Check again by repeating the command, or stop the sandbox: omh ${id} down`,
    ),
  };
}

export async function allowHosts(repo: Repo, hosts: string[], dryRun: boolean): Promise<Relisting> {
  const patterns = hosts.map((host) => requirePattern(host, "allow"));
  const portless = patterns.find(({ host, port }) => isLoopback(host) && port === undefined);
  if (portless)
    throw new UsageError(`${portless.host} needs a port`, "Name the service's: omh allow localhost:5432");
  const wanted = [...new Set(patterns.map(formatPattern))];
  const result = await change(repo, dryRun, (list) => [
    ...list,
    ...wanted.filter((entry) => !list.map(canonical).includes(entry)),
  ]);
  const isOff = loadSettings(repo).network === "none";
  const off = 'network is "none", so sandboxes reach nothing. Turn it on: omh repo set network listed';
  return { ...result, warnings: [...result.warnings, ...(isOff ? [off] : [])] };
}

/** A host with no port takes all of its entries with it. */
function isNamedBy(entry: string, { host, wildcard, port }: HostPattern): boolean {
  const found = parsePattern(entry);
  const sameHost = found && (found.host === host || (isLoopback(found.host) && isLoopback(host)));
  return Boolean(sameHost && found.wildcard === wildcard && (port === undefined || found.port === port));
}

/** Throws where taking entries out would leave the host within reach all the same. */
function requireClosed(repo: Repo, pattern: HostPattern, remaining: string[]): void {
  const [name, endpoint] = [formatPattern(pattern), { host: pattern.host, port: pattern.port ?? 443 }];
  const wider = remaining.find((entry) => !pattern.wildcard && isListed([entry], endpoint));
  if (wider)
    throw new OmhError("not_allowed", `${name} is allowed by ${wider}`, {
      remedy: `Remove that: omh deny ${shellQuote(wider)}`,
    });
  if (loadSettings(repo).network === "open")
    throw new OmhError("not_allowed", 'network is "open", so no host can be denied', {
      remedy: "Keep to the list: omh repo set network listed",
    });
}

export async function denyHosts(repo: Repo, hosts: string[], dryRun: boolean): Promise<Relisting> {
  const patterns = hosts.map((host) => requirePattern(host, "deny"));
  const result = await change(repo, dryRun, (list) => {
    const remaining = list.filter((entry) => !patterns.some((pattern) => isNamedBy(entry, pattern)));
    for (const pattern of patterns) requireClosed(repo, pattern, remaining);
    return remaining;
  });
  const grants = grantedSessions(repo).flatMap((session) => readGrant(session) ?? []);
  const defaults = patterns.filter(({ host, port = 443 }) =>
    grants.some((grant) => wayTo({ ...grant, listed: [] }, { host, port }) !== "refuse"),
  );
  const warnings = defaults.map(
    (pattern) =>
      `${formatPattern(pattern)} stays within reach: it is a provider, a registry or an MCP server`,
  );
  return { ...result, warnings: [...result.warnings, ...warnings] };
}
