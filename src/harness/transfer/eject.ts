import { cpSync, existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { OmhError } from "../../core/errors.ts";
import { listNames, writeAtomic } from "../../core/files.ts";
import { shipped } from "../../core/paths.ts";
import type { Repo } from "../../core/session.ts";
import { shellQuote } from "../../core/text.ts";
import { loadProfile } from "../../profile/profile.ts";
import type { Entry, Profile } from "../../profile/types.ts";
import type { Adapter } from "../adapter.ts";
import { droppedNotices, fitProfile } from "../fit.ts";
import { guardFilesOf } from "../guard-files.ts";
import { stagedName } from "../places.ts";
import { patchesAsFiles, renderProfile } from "../render/profile.ts";

export interface Ejected {
  to: string;
  /** Files and skill folders, below `to`. */
  written: string[];
  /** Those of them that name a path which only a sandbox has. */
  mentionSandbox: string[];
  notices: string[];
}

const SANDBOX_PATH = /(?<![\w./~-])\/(omh\/|home\/agent\b|work\b(?!-))/;
const RUNTIME = "omh-hooks/hook";
const PROGRAMS = [RUNTIME, "omh-hooks/guard"];

const placeOf = (path: string) => stagedName(path).replace(/^work\//, "");
const realPath = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));

function destination(named: string, repo: Repo | undefined): string {
  const to = realPath(resolve(named));
  const remedy = "Give --to a new folder outside the checkout.";
  if (repo && `${to}/`.startsWith(`${repo.root}/`)) {
    throw new OmhError(
      "secret_found",
      `${to} is in the checkout, where your servers' tokens could be committed`,
      { remedy },
    );
  }
  if (existsSync(to) && (!statSync(to).isDirectory() || listNames(to).length > 0)) {
    throw new OmhError("already_exists", `${to} is not an empty folder, and eject overwrites nothing`, {
      remedy,
    });
  }
  return to;
}

function withoutFeatures(profile: Profile): Profile {
  const own = <T extends Entry>(entries: T[]) =>
    entries.filter(({ origin }) => !origin.startsWith("feature:"));
  return { ...profile, rules: own(profile.rules), mcp: own(profile.mcp), hooks: own(profile.hooks) };
}

/** Writes the profile as the harness's own files, which need nothing of omh. */
export function eject(adapter: Adapter, repo: Repo | undefined, named: string, dryRun: boolean): Ejected {
  const to = destination(named, repo);
  const whole = loadProfile(repo);
  const { profile, dropped } = fitProfile(adapter, withoutFeatures(whole));
  const isPlugin = adapter.capabilities.hooks?.render === "plugin";
  const runtime = isPlugin ? join(to, RUNTIME) : shellQuote(join(to, RUNTIME));
  const { files, folders, patches, hookTable } = renderProfile(adapter, profile, { runtime });
  const value = profile.settings.harness[adapter.name];
  const own = value && adapter.settings ? [{ path: adapter.settings, value }] : [];
  const rendered = [
    ...[...files, ...patchesAsFiles([...own, ...patches])].map(({ path, content }) => ({
      path: placeOf(path),
      content,
    })),
    ...(hookTable ? [{ path: join(dirname(RUNTIME), "hooks.sh"), content: hookTable }] : []),
  ];
  const skills = folders.map(({ path, skill }) => ({
    path: placeOf(path),
    from: skill.path,
    content: readFileSync(join(skill.path, "SKILL.md"), "utf8"),
  }));

  const programs = [
    ...(hookTable ? PROGRAMS : []).map((path) => ({
      path,
      from: shipped("images", "guest", basename(path)),
    })),
    ...guardFilesOf(adapter, profile.settings).map(({ name, path }) => ({
      path: `home/${name}`,
      from: path,
    })),
  ];
  if (!dryRun) {
    for (const { path, content } of rendered) writeAtomic(join(to, path), content);
    for (const { path, from } of skills) cpSync(from, join(to, path), { recursive: true, dereference: true });
    for (const { path, from } of programs) writeAtomic(join(to, path), readFileSync(from), 0o700);
  }
  const all = [...rendered, ...skills];
  return {
    to,
    written: [...all, ...programs].map(({ path }) => path).sort(),
    mentionSandbox: all
      .filter(({ content }) => SANDBOX_PATH.test(content.replaceAll(to, "")))
      .map(({ path }) => path),
    notices: [
      ...droppedNotices(adapter.name, dropped),
      ...(whole.features.length > 0
        ? [`left out, because they need a sandbox: ${whole.features.join(", ")}`]
        : []),
    ],
  };
}
