import { OmhError } from "../../core/errors.ts";
import { type Repo, SHELL } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import type { Entry } from "../../overview/entry.ts";
import type { Readers } from "../../overview/readers.ts";
import { aligned, dim } from "../spans.ts";
import { choiceDialog, confirmDialog, type Dialog, pickDialog, textDialog } from "./dialog.ts";
import type { RunMode } from "./host.ts";
import { turnRow } from "./panes.ts";

/** The command that an action comes to. */
export interface Order {
  words: string[];
  mode?: RunMode;
}

/** `ask` throws when the user cancels, which ends the action. */
export interface Means {
  readers: Readers;
  ask<T>(dialog: Dialog<T>): Promise<T>;
}

type Action = (entry: Entry, means: Means) => Order | undefined | Promise<Order | undefined>;

const titleOf = ({ session, name }: Entry) => (name ? `${session.id} ${name}` : session.id);
const isMidTurn = ({ agent }: Entry) =>
  ["starting", "working", "asking", "running", "unknown"].includes(agent?.state ?? "unknown");
const rowsOf = (words: string[]) => words.map((word) => [word]);

export async function newSession(
  repo: Repo | undefined,
  lastUsed: string | undefined,
  { ask, readers }: Means,
): Promise<Order> {
  if (!repo) throw new OmhError("not_a_repository", "a session needs a repository: start omh in one");
  const harnesses = [...readers.harnesses(), SHELL];
  const chosen = choiceDialog(
    "New session: harness",
    "",
    rowsOf(harnesses),
    harnesses.indexOf(lastUsed ?? "claude"),
  );
  const harness = harnesses[await ask(chosen)] ?? SHELL;
  const title = (step: string) => `New ${harness} session: ${step}`;
  const accounts = readers.accounts(harness);
  const choices = [[dim("as the settings say")], ...rowsOf(accounts)];
  const account =
    accounts.length > 1 ? accounts[(await ask(choiceDialog(title("account"), "", choices))) - 1] : "";
  const name = await ask(textDialog(title("name"), "A name works wherever its id does. It may be empty."));
  const base = await ask(textDialog(title("base"), "A branch, tag or commit to start from. Empty is trunk."));
  const hint = "It starts on this in the background. With none, you enter it now.";
  const prompt = harness === SHELL ? "" : await ask(textDialog(title("first prompt"), hint));
  const flags = Object.entries({ account, name, base }).flatMap(([flag, value]) =>
    value ? `--${flag}=${value}` : [],
  );
  if (!prompt) return { words: ["--new", ...flags, harness], mode: "program" };
  return {
    words: ["--new", "--detach", ...flags, harness, "--", prompt.replace(/^-/, " -")],
    mode: "answer",
  };
}

const keep: Action = async (entry, { ask, readers }) => {
  const { session } = entry;
  const { commits, uncommitted } = await readers.log(session);
  const pending = commits.filter(({ landedAs }) => !landedAs);
  if (pending.length === 0 && uncommitted === 0)
    throw new OmhError("nothing_to_do", `${session.id} has nothing to keep`);
  if (pending.length === 0) {
    const hint = `It made no commit. Give a message for its ${plural(uncommitted, "changed file")}.`;
    const message = await ask(textDialog(`Keep the files of ${titleOf(entry)}`, hint));
    return message ? { words: [session.id, "commit", `--message=${message}`] } : undefined;
  }
  const rows = pending.map(({ number, subject, files }) => [
    [`${number}`],
    [dim(plural(files, "file"))],
    [subject],
  ]);
  const picker = pickDialog(
    `Keep commits of ${titleOf(entry)}`,
    `They land on ${session.branch}, as yours.`,
    aligned(rows),
  );
  const chosen = (await ask(picker)).flatMap((index) => pending[index] ?? []);
  const now = (await readers.log(session)).commits;
  if (
    !chosen.every(({ number, commit }) =>
      now.some((each) => each.number === number && each.commit === commit),
    )
  )
    throw new OmhError("busy", `${session.id} rewrote its commits meanwhile, so none was kept: choose again`);
  return { words: [session.id, "commit", "--keep", chosen.map(({ number }) => number).join(",")] };
};

const sync: Action = async (entry, { ask }) => {
  if (entry.work?.conflicts.length) {
    const undone = "It has conflicts from its last sync. This takes it back to before that.";
    return (await ask(confirmDialog(`Abort the sync of ${titleOf(entry)}?`, undone)))
      ? { words: [entry.session.id, "sync", "--abort"] }
      : undefined;
  }
  const text = "Its base is merged into it. Conflicts are left for the agent to resolve.";
  return (await ask(confirmDialog(`Sync ${titleOf(entry)}?`, text)))
    ? { words: [entry.session.id, "sync"] }
    : undefined;
};

const push: Action = async (entry, { ask }) => {
  const { id, branch } = entry.session;
  const name = await ask(
    textDialog(`Push ${titleOf(entry)}`, "The branch on the remote. Empty is the one it was last pushed to."),
  );
  const text = `The commits kept on ${branch} go to the remote, with your credentials.`;
  const isAgreed = await ask(confirmDialog(`Push ${titleOf(entry)}${name ? ` as ${name}` : ""}?`, text));
  return isAgreed ? { words: [id, "push", ...(name ? ["--", name] : [])], mode: "answer" } : undefined;
};

const allow: Action = async ({ session, blocked }, { ask }) => {
  if (blocked.length === 0) throw new OmhError("not_found", `${session.id} has no blocked host`);
  const host = blocked[await ask(choiceDialog("Allow a blocked host", "", rowsOf(blocked)))] ?? "";
  const text = `Every session of this checkout can then send it your code. To take it back: omh deny ${host}`;
  return (await ask(confirmDialog(`Allow ${host}?`, text))) ? { words: ["allow", "--", host] } : undefined;
};

const undo: Action = async (entry, { ask, readers }) => {
  const { session } = entry;
  const turns = await readers.turns(session);
  if (turns.length === 0)
    throw new OmhError("nothing_to_do", `no turn of ${session.id} has changed files yet`);
  const rows = aligned([...turns.map(turnRow), [[`~${turns.length}`], [], [], ["The start"]]]);
  const hint = "Put the files back as they were after this turn. Commits stay, and u undoes the undo.";
  const back = await ask(choiceDialog(`Undo in ${titleOf(entry)}`, hint, rows, 1));
  if ((await readers.turns(session))[0]?.commit !== turns[0]?.commit)
    throw new OmhError("busy", `another turn of ${session.id} ended meanwhile: choose again`);
  return { words: [session.id, "undo", `~${back}`] };
};

const stop: Action = async (entry, { ask }) => {
  const text = `${isMidTurn(entry) ? "It may be in the middle of a turn. " : ""}All that runs in it ends. Its files and commits stay.`;
  return (await ask(confirmDialog(`Stop ${titleOf(entry)}?`, text)))
    ? { words: [entry.session.id, "down"] }
    : undefined;
};

const remove: Action = async (entry, { ask, readers }) => {
  const { session } = entry;
  const { words: losses, fingerprint } = await readers.losses(session);
  const lost =
    losses.length > 0
      ? `This discards, for good:\n${losses.map((loss) => `  ${loss}`).join("\n")}`
      : "It holds no work that exists nowhere else.";
  const text = `${isMidTurn(entry) ? "It may be in the middle of a turn. " : ""}${lost}`;
  if (!(await ask(confirmDialog(`Remove ${titleOf(entry)}?`, text)))) return undefined;
  if ((await readers.losses(session)).fingerprint !== fingerprint)
    throw new OmhError("busy", `${session.id} has done more meanwhile, so it was not removed`);
  return { words: [session.id, "rm", ...(losses.length > 0 ? [`--agreed=${fingerprint}`] : [])] };
};

const inTerminal =
  (verb: string): Action =>
  ({ session }) => ({ words: [session.id, verb], mode: "program" });

/** What can be done to the selected session, by key. */
export const ACTIONS: { key: string; label: string; help: string; act: Action }[] = [
  { key: "enter", label: "agent", help: "enter the agent", act: inTerminal("resume") },
  { key: "s", label: "shell", help: "open a shell in it", act: inTerminal(SHELL) },
  { key: "e", label: "editor", help: "open it in your editor", act: inTerminal("attach") },
  { key: "c", label: "keep", help: "pick commits and keep them", act: keep },
  { key: "m", label: "sync", help: "sync: merge its base in", act: sync },
  { key: "p", label: "push", help: "push the kept commits", act: push },
  { key: "a", label: "allow", help: "allow a blocked host", act: allow },
  { key: "u", label: "undo", help: "undo a turn", act: undo },
  { key: "x", label: "stop", help: "stop its sandbox", act: stop },
  { key: "D", label: "remove", help: "remove the session", act: remove },
];
