import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join, posix, relative } from "node:path";
import { digest } from "../core/digest.ts";
import { codeOf, messageOf, OmhError } from "../core/errors.ts";
import type { ImageRoot } from "../core/sandbox.ts";
import type { Repo } from "../core/session.ts";
import { gitSync, usersRepo } from "../git/run.ts";
import type { TrustInput } from "../profile/accepted.ts";
import { requireInside } from "../profile/checkout.ts";
import { committedFile } from "./committed.ts";

const MOST_FILES = 500;
const MOST_BYTES = 32 << 20;

export interface DockerBuild {
  /** Both are absolute, and inside the checkout. */
  dockerfile: string;
  context: string;
  args: Record<string, string>;
  target?: string | undefined;
}

/** A mount is a bind of the whole context unless it says otherwise. */
function mountedSources(instructions: string): string[] {
  return [...instructions.matchAll(/^[ \t]*RUN((?:[ \t]+--\S+)+)/gim)]
    .flatMap(([, flags = ""]) => [...flags.replace(/["']/g, "").matchAll(/--mount=(\S+)/g)])
    .map(([, fields = ""]) => Object.fromEntries(fields.split(",").map((field) => field.split("="))))
    .filter(({ type = "bind", from }) => type === "bind" && !from)
    .map(({ source, src }) => source ?? src ?? ".");
}

/** What COPY, ADD and RUN --mount take from the context. A source that this misses is left out, never let in. */
export function copiedSources(dockerfile: string): string[] {
  const instructions = dockerfile.replace(/^[ \t]*#.*\n/gm, "").replace(/\\[ \t]*\n/g, "");
  return [...instructions.matchAll(/^[ \t]*(?:COPY|ADD)((?:[ \t]+--\S+)*)[ \t]+(.+)/gim)]
    .filter(([, flags]) => !flags?.includes("--from="))
    .flatMap(([, , operands = ""]) =>
      [...operands.matchAll(operands.startsWith("[") ? /"([^"]*)"/g : /"([^"]*)"|\S+/g)]
        .map(([word, quoted]) => quoted ?? word)
        .slice(0, -1),
    )
    .concat(mountedSources(instructions))
    .filter((source) => !/^<<|:\/\//.test(source))
    .map((source) => posix.resolve("/", source.replace(/\$\{[^}]*\}|\$\w+/g, "*")).slice(1) || "*");
}

/** Only what git tracks, so that `COPY . .` never takes a `.env` or `.git` into an image. */
function trackedAmong(repo: Repo, context: string, sources: string[]): string[] {
  if (sources.length === 0) return [];
  const folder = relative(repo.root, context).replace(/[*?[\\]/g, "\\$&");
  const patterns = sources.flatMap((source) =>
    ["", "**"].map((below) => `:(glob)${join(folder, source, below)}`),
  );
  const args = ["ls-files", "-z", "--deduplicate", "--", ...patterns];
  try {
    const listed = gitSync(usersRepo(repo), args, { GIT_LITERAL_PATHSPECS: "0" }).split("\0").slice(0, -1);
    return listed.map((name) => relative(context, join(repo.root, name)));
  } catch (error) {
    if (codeOf(error) === "ENOBUFS") throw tooMuch("the Dockerfile");
    throw new OmhError("git_failed", `git could not list the files in ${context}`, {
      evidence: messageOf(error),
    });
  }
}

function tooMuch(name: string): OmhError {
  return new OmhError(
    "limit_exceeded",
    `${name} copies more than ${MOST_FILES} files or ${MOST_BYTES >> 20} MiB`,
    {
      remedy:
        "A sandbox has the project at /work already. Use a Dockerfile that copies only what its build needs.",
    },
  );
}

/** The digest of each file that the build can see, by its name in the context. */
function contextOf(repo: Repo, context: string, dockerfile: TrustInput): Map<string, string> {
  const names = trackedAmong(repo, context, copiedSources(dockerfile.content));
  if (names.length > MOST_FILES) throw tooMuch(dockerfile.name);
  const files = new Map<string, string>();
  let bytes = 0;
  for (const name of names) {
    const path = join(context, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
    if (dirname(path) !== repo.root) requireInside(repo, dirname(path));
    bytes += stats.size;
    if (bytes > MOST_BYTES) throw tooMuch(dockerfile.name);
    files.set(name, digest(stats.isFile() ? readFileSync(path) : `link ${readlinkSync(path)}`, 32));
  }
  return files;
}

export function dockerfileRoot(repo: Repo, build: DockerBuild): { root: ImageRoot; inputs: TrustInput[] } {
  const dockerfile = committedFile(repo, build.dockerfile);
  const files = contextOf(repo, build.context, dockerfile);
  const listing = [...files].map(
    ([name, sum]) => `${sum} ${relative(repo.root, join(build.context, name))}\n`,
  );
  const copied = { name: `the files that ${dockerfile.name} copies`, content: listing.join("") };
  const inputs = files.size > 0 ? [dockerfile, copied] : [dockerfile];
  const root = { ...build, files: [...files.keys()], digest: digest(JSON.stringify([inputs, build.target])) };
  return { root: { kind: "dockerfile", ...root }, inputs };
}
