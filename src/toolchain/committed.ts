import { existsSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import type { TrustInput } from "../profile/accepted.ts";
import { requireInside } from "../profile/checkout.ts";
import { readSource } from "../profile/source.ts";

/** The absolute form of a path that `namedBy` gives, which must be in the checkout and exist. */
export function insideCheckout(repo: Repo, from: string, path: string, namedBy: string): string {
  const absolute = resolve(from, path);
  if (absolute === repo.root) return absolute;
  const fault = absolute.startsWith(repo.root + sep) ? "is not there" : "is outside the checkout";
  if (fault === "is outside the checkout" || !existsSync(absolute)) {
    throw new OmhError("invalid_settings", `${namedBy} names ${path}, which ${fault}`, {
      remedy: "Name a path inside the checkout. To see where a setting comes from: omh repo",
    });
  }
  requireInside(repo, absolute);
  return absolute;
}

/** A file of the checkout, under the name by which the user accepts it. */
export function committedFile(repo: Repo, path: string): TrustInput {
  requireInside(repo, path);
  return { name: relative(repo.root, path), content: readSource(path) ?? "" };
}

export function firstPresent(repo: Repo, names: string[]): string | undefined {
  return names.find((name) => existsSync(join(repo.root, name)));
}

const COMPOSE_FILES = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

export function composeFile(repo: Repo): TrustInput {
  const name = firstPresent(repo, COMPOSE_FILES);
  if (name) return committedFile(repo, join(repo.root, name));
  throw new OmhError("invalid_settings", "`services` is set, and the checkout has no compose file", {
    remedy: `Add one of ${COMPOSE_FILES.join(", ")}, or: omh repo set services '[]'`,
  });
}
