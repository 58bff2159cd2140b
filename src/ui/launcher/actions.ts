import { OmhError } from "../../core/errors.ts";
import { type Repo, SHELL } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import type { CommitRequest } from "../../operations/sessions.ts";
import type { Entry } from "../../overview/entry.ts";
import { outputTo } from "../output.ts";
import { aligned, dim } from "../spans.ts";
import { harvestLines, pushLines, removalLines, syncLines, undoLines } from "../work.ts";
import { choiceDialog, confirmDialog, type Dialog, pickDialog, textDialog } from "./dialog.ts";
import type { EnterRequest, Host } from "./host.ts";
import type { Order, ProgramOrder } from "./order.ts";
import { turnRow } from "./panes.ts";

/** `ask` throws when the user cancels, which ends the action. */
export interface Means extends Pick<Host, "readers" | "operations" | "programs"> {
  ask<T>(dialog: Dialog<T>): Promise<T>;
}

type Action = (entry: Entry, means: Means) => Order | undefined | Promise<Order | undefined>;

const titleOf = ({ session, name }: Entry) => (name ? `${session.id} ${name}` : session.id);
const isMidTurn = ({ agent }: Entry) =>
  ["starting", "working", "asking", "running", "unknown"].includes(agent?.state ?? "unknown");
const rowsOf = (words: string[]) => words.map((word) => [word]);

const plain = () => outputTo(process.stdout, { color: "never", json: false });

/** A shell that ends sooner than this has probably failed to start. */
const BRIEF_MS = 3000;

function entering(title: string, request: EnterRequest, { programs }: Pick<Means, "programs">): ProgramOrder {
  return {
    title,
    enter: () => programs.enter(request),
    // A shell's code is only that of its last command.
    leftMessage: (code, tookMs) => code !== 0 && (request.harness !== SHELL || tookMs < BRIEF_MS),
  };
}

export async function newSession(
  repo: Repo | undefined,
  lastUsed: string | undefined,
  { ask, readers, operations, programs }: Means,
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
  const wanted = { harness, account: account || undefined, name: name || undefined, base: base || undefined };
  const order = { title: `New ${harness} session`, makesSession: true } as const;
  if (!prompt) return { ...entering(order.title, { ...wanted, new: true }, { programs }), ...order };
  return {
    ...order,
    async run(caller) {
      const { id } = await operations.create(repo, { ...wanted, prompt }, caller);
      return { lines: [`${caller.dryRun ? "Would start" : "Started"} ${harness} in ${id}.`] };
    },
  };
}

function committing({ session }: Entry, request: CommitRequest, { operations }: Means): Order {
  return {
    title: `Landing of ${session.id}`,
    async run(caller) {
      const harvest = await operations.commit(session, request, caller);
      return { lines: harvestLines(plain(), harvest, caller.dryRun), needsUser: Boolean(harvest.replaced) };
    },
  };
}

const keep: Action = async (entry, means) => {
  const { ask, readers } = means;
  const { session } = entry;
  const { commits, uncommitted } = await readers.log(session);
  const pending = commits.filter(({ landedAs }) => !landedAs);
  if (pending.length === 0 && uncommitted === 0)
    throw new OmhError("nothing_to_do", `${session.id} has nothing to keep`);
  if (pending.length === 0) {
    const hint = `It made no commit. Give a message for its ${plural(uncommitted, "changed file")}.`;
    const message = await ask(textDialog(`Keep the files of ${titleOf(entry)}`, hint));
    return message ? committing(entry, { message }, means) : undefined;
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
  return committing(entry, { keep: chosen.map(({ number }) => number).join(",") }, means);
};

const sync: Action = async (entry, { ask, operations }) => {
  const { session } = entry;
  const abort = Boolean(entry.work?.conflicts.length);
  const question = abort
    ? confirmDialog(
        `Abort the sync of ${titleOf(entry)}?`,
        "It has conflicts from its last sync. This takes it back to before that.",
      )
    : confirmDialog(
        `Sync ${titleOf(entry)}?`,
        "Its base is merged into it. Conflicts are left for the agent to resolve.",
      );
  if (!(await ask(question))) return undefined;
  return {
    title: `Sync of ${session.id}`,
    async run(caller) {
      const synced = await operations.sync(session, { abort }, caller);
      return {
        lines: syncLines(synced, caller.dryRun),
        needsUser: ["conflicts", "unresolved"].includes(synced.outcome),
      };
    },
  };
};

const push: Action = async (entry, { ask, operations }) => {
  const { id, branch } = entry.session;
  const name = await ask(
    textDialog(`Push ${titleOf(entry)}`, "The branch on the remote. Empty is the one it was last pushed to."),
  );
  const text = `The commits kept on ${branch} go to the remote, with your credentials.`;
  const isAgreed = await ask(confirmDialog(`Push ${titleOf(entry)}${name ? ` as ${name}` : ""}?`, text));
  if (!isAgreed) return undefined;
  return {
    title: `Push of ${id}`,
    onTerminal: true,
    async run(caller) {
      const pushed = await operations.push(entry.session, { name: name || undefined }, caller);
      return { lines: pushLines(branch, pushed, caller.dryRun) };
    },
  };
};

const allow: Action = async ({ session, blocked }, { ask, operations }) => {
  if (blocked.length === 0) throw new OmhError("not_found", `${session.id} has no blocked host`);
  const host = blocked[await ask(choiceDialog("Allow a blocked host", "", rowsOf(blocked)))] ?? "";
  const text = `Every session of this checkout can then send it your code. To take it back: omh deny ${host}`;
  if (!(await ask(confirmDialog(`Allow ${host}?`, text)))) return undefined;
  return {
    title: `Allowing ${host}`,
    async run(caller) {
      const { warnings } = await operations.allow(session.repo, [host], caller);
      for (const warning of warnings) caller.reporter.warn(warning);
      return { lines: [`${caller.dryRun ? "Would allow" : "Allowed"} ${host}.`] };
    },
  };
};

const undo: Action = async (entry, { ask, readers, operations }) => {
  const { session } = entry;
  const turns = await readers.turns(session);
  if (turns.length === 0)
    throw new OmhError("nothing_to_do", `no turn of ${session.id} has changed files yet`);
  const rows = aligned([...turns.map(turnRow), [[`~${turns.length}`], [], [], ["The start"]]]);
  const hint = "Put the files back as they were after this turn. Commits stay, and u undoes the undo.";
  const back = await ask(choiceDialog(`Undo in ${titleOf(entry)}`, hint, rows, 1));
  if ((await readers.turns(session))[0]?.commit !== turns[0]?.commit)
    throw new OmhError("busy", `another turn of ${session.id} ended meanwhile: choose again`);
  return {
    title: `Undo in ${session.id}`,
    async run(caller) {
      const undone = await operations.undo(session, { turn: back }, caller);
      return { lines: undoLines(plain(), undone, caller.dryRun) };
    },
  };
};

const stop: Action = async (entry, { ask, operations }) => {
  const text = `${isMidTurn(entry) ? "It may be in the middle of a turn. " : ""}All that runs in it ends. Its files and commits stay.`;
  if (!(await ask(confirmDialog(`Stop ${titleOf(entry)}?`, text)))) return undefined;
  const { session } = entry;
  return {
    title: `Stop of ${session.id}`,
    async run(caller) {
      const { outcome } = await operations.stop(session, caller);
      return { lines: [`${session.id}: ${outcome}.`] };
    },
  };
};

const remove: Action = async (entry, { ask, readers, operations }) => {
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
  // With nothing agreed to, the operation asks for itself about a turn in progress.
  const agreed = losses.length > 0 ? fingerprint : undefined;
  return {
    title: `Removal of ${session.id}`,
    async run(caller) {
      const removed = await operations.remove(session, { agreed }, caller);
      return { lines: removalLines(removed, caller.dryRun) };
    },
  };
};

const agent: Action = ({ session: { id }, harness = SHELL }, means) =>
  entering(`${harness} in ${id}`, { session: id, harness }, means);

const shell: Action = (entry, means) => agent({ ...entry, harness: SHELL }, means);

const editor: Action = ({ session }, { programs }) => ({
  title: `The editor for ${session.id}`,
  enter: () => programs.openEditor(session),
  leftMessage: () => true,
});

/** What can be done to the selected session, by key. */
export const ACTIONS: { key: string; label: string; help: string; act: Action }[] = [
  { key: "enter", label: "agent", help: "enter the agent", act: agent },
  { key: "s", label: "shell", help: "open a shell in it", act: shell },
  { key: "e", label: "editor", help: "open it in your editor", act: editor },
  { key: "c", label: "keep", help: "pick commits and keep them", act: keep },
  { key: "m", label: "sync", help: "sync: merge its base in", act: sync },
  { key: "p", label: "push", help: "push the kept commits", act: push },
  { key: "a", label: "allow", help: "allow a blocked host", act: allow },
  { key: "u", label: "undo", help: "undo a turn", act: undo },
  { key: "x", label: "stop", help: "stop its sandbox", act: stop },
  { key: "D", label: "remove", help: "remove the session", act: remove },
];
