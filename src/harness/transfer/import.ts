import { resolve } from "node:path";
import { belowHome } from "../../accounts/guest/home.ts";
import { isOmhError, OmhError, UsageError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { shellQuote } from "../../core/text.ts";
import { statSource } from "../../profile/source.ts";
import { loadAdapter } from "../adapter.ts";
import { adapterNames } from "../names.ts";
import { importDocuments } from "./documents.ts";
import { importHooks } from "./hooks.ts";
import { onHost } from "./host.ts";
import {
  type Importing,
  KINDS,
  type Kind,
  type Outcome,
  orSkipped,
  type Result,
  type Source,
} from "./outcome.ts";
import { pluginSources } from "./plugins.ts";
import { importServers } from "./servers.ts";
import { importSettings } from "./settings.ts";
import { importSkills } from "./skills.ts";

const IMPORTERS: Record<Kind, (source: Source, importing: Importing) => Promise<Result[]>> = {
  rules: (source, importing) => importDocuments("rules", source, importing),
  commands: (source, importing) => importDocuments("commands", source, importing),
  subagents: (source, importing) => importDocuments("subagents", source, importing),
  skills: importSkills,
  mcp: importServers,
  hooks: importHooks,
  settings: importSettings,
};

async function sourcesOf(kind: Kind, { adapter, home }: Importing): Promise<Source[]> {
  const settings = adapter.settings && `~/${belowHome(adapter.settings)}`;
  const named = [(kind === "settings" ? settings : adapter.capabilities[kind]?.import) ?? []].flat();
  const own = named.map((path) => ({ path: onHost(path, home) }));
  return [...own, ...(adapter.name === "claude" ? await pluginSources(kind, home) : [])];
}

const labelled = (results: Result[], kind: Kind, { adapter }: Importing): Outcome[] =>
  results.map((result) => ({ harness: adapter.name, kind, ...result }));

/** Copies one kind of entry in, from where the harness keeps it or from `from`. It overwrites nothing. */
export async function importKind(kind: Kind, importing: Importing, from?: string): Promise<Outcome[]> {
  const { adapter } = importing;
  if (kind !== "settings" && !adapter.capabilities[kind]) {
    throw new OmhError("unsupported", `${adapter.name} has no ${kind}`, {
      remedy: `Import what it has: omh import ${adapter.name}`,
    });
  }
  if (from && !statSource(resolve(from))) {
    throw new OmhError("not_found", `there is nothing at ${from}`, {
      remedy: "Correct --from, or leave it out.",
    });
  }
  const results: Result[] = [];
  for (const source of from ? [{ path: resolve(from) }] : await sourcesOf(kind, importing)) {
    const take = () => (statSource(source.path) ? IMPORTERS[kind](source, importing) : []);
    results.push(...(await (source.plugin ? orSkipped(source.plugin.name, take) : take())));
  }
  return labelled(results, kind, importing);
}

export interface Imported {
  outcomes: Outcome[];
  /** The files that could not be read. The rest still came. */
  unread: OmhError[];
}

export async function importSetup(importing: Importing, kinds: readonly Kind[] = KINDS): Promise<Imported> {
  const outcomes: Outcome[] = [];
  const unread = new Map<string, OmhError>();
  for (const kind of kinds.filter((one) => one === "settings" || importing.adapter.capabilities[one])) {
    try {
      outcomes.push(...(await importKind(kind, importing)));
    } catch (error) {
      if (!isOmhError(error)) throw error;
      unread.set(error.message, error);
    }
  }
  return { outcomes, unread: [...unread.values()] };
}

export interface ImportRequest {
  /** By default, all. */
  kind: Kind | undefined;
  /** By default, every one. */
  harness: string | undefined;
  /** With a `kind`, its file or folder. Otherwise a copy of a home folder. */
  from: string | undefined;
  repo: Repo | undefined;
  dryRun: boolean;
}

/** `omh import`. */
export async function importAll({ kind, harness, from, repo, dryRun }: ImportRequest): Promise<Imported> {
  if (kind && harness) {
    return {
      outcomes: await importKind(kind, { adapter: loadAdapter(harness), repo, dryRun }, from),
      unread: [],
    };
  }
  if (kind && from)
    throw new UsageError(
      `say whose ${kind} those are`,
      `For example: omh import ${kind} claude --from ${shellQuote(from)}`,
    );
  const home = from && resolve(from);
  if (home && !statSource(home)?.isDirectory()) {
    throw new OmhError("invalid_input", `${from} is not a folder`, {
      remedy: "Name a copy of a home folder, or say what the file holds: omh import mcp claude --from <file>",
    });
  }
  const done: Imported[] = [];
  for (const adapter of (harness ? [harness] : adapterNames()).map(loadAdapter))
    done.push(await importSetup({ adapter, home, dryRun, repo: kind && repo }, kind && [kind]));
  return { outcomes: done.flatMap(({ outcomes }) => outcomes), unread: done.flatMap(({ unread }) => unread) };
}
