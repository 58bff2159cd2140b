import { OmhError } from "../core/errors.ts";
import { printable, printableLine } from "../core/text.ts";
import { subjectOf } from "../git/commits.ts";
import { rawOf } from "../git/raw.ts";
import type { Pick } from "./harvest/reorder.ts";
import type { Numbered } from "./history.ts";

/** Lets the user change some text, and returns it. `kind` says which of git's editors fits. */
export type Editor = (kind: "todo" | "message", text: string) => Promise<string>;

const HELP = `
# Reorder these lines, or change their first word:
#   pick    land the commit
#   reword  land it, with a message that you write
#   squash  meld it into the one above, with a message that you write
#   fixup   meld it into the one above, keeping that one's message
#   drop    leave it pending, as does deleting its line
# With no lines left, nothing lands.
`;

const VERBS = ["pick", "reword", "squash", "fixup", "drop"];
const SCISSORS = "# ------------------------ >8 ------------------------";

const abandoned = (why: string) =>
  new OmhError("invalid_input", why, { remedy: "Nothing has landed. Run the command again." });

/** Only what is below the line is a comment, so a message may have lines that start with `#`. */
export async function editMessage(editor: Editor, proposed: string, notes: string[] = []): Promise<string> {
  const below = ["Write the message above this line. An empty one lands nothing.", ...notes];
  const text = `${printable(proposed).trim()}\n\n${SCISSORS}\n${below.map((note) => `# ${printableLine(note)}\n`).join("")}`;
  const message = ((await editor("message", text)).split(SCISSORS)[0] ?? "").trim();
  if (message === "") throw abandoned("the commit message is empty");
  return `${message}\n`;
}

/** Shows the commits as `git rebase -i` would, and returns what the user made of the list. */
export async function editPicks(
  editor: Editor,
  commits: Numbered[],
  show: (raw: string) => string,
): Promise<Pick<Numbered>[]> {
  const list = commits.map((commit) => `pick ${commit.number} ${printableLine(show(subjectOf(commit)))}\n`);
  const lines = (await editor("todo", `${list.join("")}${HELP}`)).split("\n").map((line) => line.trim());
  const left = new Map(commits.map((commit) => [`${commit.number}`, commit]));
  const actions = lines
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => {
      const [word = "", number = ""] = line.split(/\s+/);
      const verb = VERBS.find((each) => each === word || each[0] === word);
      const commit = left.get(number);
      if (!verb || !commit)
        throw abandoned(`this line is not an action and one of the listed numbers, once each: ${line}`);
      left.delete(number);
      return { verb, commit };
    })
    .filter(({ verb }) => verb !== "drop");
  const melds = (verb = "") => verb === "squash" || verb === "fixup";
  if (actions.length === 0) throw abandoned("the list is empty");
  if (melds(actions[0]?.verb)) throw abandoned("the first commit has none above it to meld into");

  const picks: Pick<Numbered>[] = [];
  let above = "";
  for (const { verb, commit } of actions) {
    const proposed =
      { squash: `${above}\n${show(commit.message)}`, fixup: above }[verb] ?? show(commit.message);
    const written = verb === "reword" || verb === "squash" ? await editMessage(editor, proposed) : undefined;
    above = written ?? proposed;
    picks.push({ commit, melds: melds(verb), message: written && rawOf(written) });
  }
  return picks;
}
