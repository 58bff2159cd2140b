import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { plural, printable, printableLine } from "../core/text.ts";
import { accept, acceptanceIn, type TrustInput, unaccepted } from "./accepted.ts";
import { repoHooks } from "./catalogue.ts";
import { resolveSettings, trustInputOf } from "./settings.ts";

export interface PendingInput extends TrustInput {
  /** Whether other content was accepted under this name. */
  changed: boolean;
}

/** The committed inputs that wait for the user's yes: widening settings, and `extra`. */
export function pendingTrust(
  repo: Repo,
  extra: TrustInput[],
  withheld = resolveSettings(repo).withheld,
): PendingInput[] {
  const acceptance = acceptanceIn(repo);
  const inputs = [...withheld.map((found) => trustInputOf(repo, found)), ...extra];
  // One digest is kept per name, so inputs that share a name are judged together.
  const contents = new Map<string, Set<string>>();
  for (const { name, content } of inputs)
    contents.set(name, (contents.get(name) ?? new Set<string>()).add(content));
  return [...contents]
    .map(([name, parts]) => ({ name, content: [...parts].join("\n") }))
    .filter((input) => acceptance(input) !== "accepted")
    .map((input) => ({ ...input, changed: acceptance(input) === "changed" }));
}

/** Each input in full, because a yes covers all of it. */
export function describePending(pending: PendingInput[]): string[] {
  return pending.flatMap(({ name, content, changed }) => {
    const title = `  ${printableLine(name)}${changed ? " (changed)" : ""}:`;
    const lines = printable(content.trimEnd().replaceAll("\r\n", "\n")).split("\n");
    return lines.length === 1 ? `${title} ${lines[0]}` : [title, ...lines.map((line) => `    | ${line}`)];
  });
}

const OVERRIDE = "To override a setting for yourself: omh repo set <key> <value>";

function questionAbout(pending: PendingInput[]): string {
  const listed = describePending(pending).join("\n");
  return `This repository asks for more than a plain sandbox:\n${listed}\nAccept for this checkout?`;
}

async function askToAccept(pending: PendingInput[], reporter: Reporter, dryRun: boolean): Promise<void> {
  const answer = dryRun ? undefined : await reporter.confirm(questionAbout(pending));
  if (answer) return;
  throw new OmhError(
    "untrusted_settings",
    `this repository has ${plural(pending.length, "committed input")} that you have not accepted`,
    {
      evidence: answer === undefined ? pending.map(({ name }) => printableLine(name)).join("\n") : undefined,
      remedy: `To review and accept: omh repo trust\n${OVERRIDE}`,
    },
  );
}

/** No file in a checkout has a name like this, so seeing a hook can never accept a file. */
const SEEN_HOOK = "/seen-hooks/";

/** A repository's hooks run only inside the sandbox, so they are announced and need no yes. */
function announceHooks(repo: Repo, reporter: Reporter): TrustInput[] {
  const hooks = repoHooks(repo).map(({ name, path: _, ...hook }) => ({
    name: SEEN_HOOK + name,
    content: JSON.stringify(hook),
  }));
  const unseen = unaccepted(repo, hooks);
  const names = unseen.map(({ name }) => printableLine(name.slice(SEEN_HOOK.length))).join(", ");
  if (names) reporter.notice(`new or changed hooks in this repository's .omh/hooks: ${names}`);
  return unseen;
}

/** A function is asked again after each yes, because an accepted setting can name a file that needs one too. */
export type ExtraInputs = TrustInput[] | (() => TrustInput[]);

const inputsOf = (extra: ExtraInputs) => (Array.isArray(extra) ? extra : extra());

/** Returns once every committed input is accepted, asking if need be. Call it before `loadProfile`. */
export async function requireTrust(
  repo: Repo,
  extra: ExtraInputs,
  reporter: Reporter,
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<void> {
  const { withheld, handWritten } = resolveSettings(repo);
  const pending = pendingTrust(repo, inputsOf(extra), withheld);
  if (pending.length > 0) {
    await askToAccept(pending, reporter, dryRun);
    await accept(repo, pending);
    return requireTrust(repo, extra, reporter);
  }
  const own = handWritten.map((found) => trustInputOf(repo, found));
  const hooks = announceHooks(repo, reporter);
  if (!dryRun) await accept(repo, [...own, ...hooks]);
}

/** Accepts what is pending. On a terminal it asks first; elsewhere, running it is the yes. */
export async function trustRepo(
  repo: Repo,
  extra: ExtraInputs,
  reporter: Reporter,
  { dryRun = false, yes = false }: { dryRun?: boolean; yes?: boolean },
): Promise<PendingInput[]> {
  const pending = pendingTrust(repo, inputsOf(extra));
  if (pending.length === 0 || dryRun) return pending;
  if (!yes && (await reporter.confirm(questionAbout(pending))) === false) {
    throw new OmhError("needs_consent", "not accepted", { remedy: OVERRIDE });
  }
  await accept(repo, pending);
  return [...pending, ...(await trustRepo(repo, extra, reporter, { yes }))];
}
