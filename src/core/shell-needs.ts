import { GUEST } from "./paths.ts";

const SUBSTITUTION = String.raw`\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)`;
const DOUBLE_QUOTED = String.raw`"(?:\\.|${SUBSTITUTION}|\$(?!\()|[^"\\$])*"`;
const WORD = String.raw`(?:'[^']*'|${DOUBLE_QUOTED}|\\.|\$\{[^}]*\}|\$(?!\()|[^\s'"\\$|&;()<>\x60])+`;
const TOKEN = new RegExp(
  [
    "#[^\\n]*",
    // These hold words that are no commands: a here-document, a test, arithmetic, a list and a redirection.
    String.raw`(?<skipped><<-? *['"]?(?<end>\w+).*?\n\t*\k<end>\b|\[\[ .*? \]\]|\$?\(\(.*?\)\)|\w+\+?=\([^)]*\)|\d*(?:<<<|&?>>?|<(?!\())&? *${WORD})`,
    // So do the name of a function and the patterns of a `case`.
    String.raw`(?<opening>[\w-]+ *\(\)|(?:\bin|;;)\s+(?:${WORD} *\| *)*${WORD}\)|\$?\(|[|&;\n\x60])`,
    String.raw`(?<closing>\))`,
    `(?<word>${WORD})`,
    `(?<unmatched>['"])`,
  ].join("|"),
  "gs",
);
const BEFORE_A_COMMAND = /^(\w+\+?=.*|[!{]|if|then|elif|else|while|until|do|time|exec|env|nohup)$/s;
const INTERPRETER = /^(python[\d.]*|node|bash|sh|ruby|perl|php)$/;

const QUOTED = new RegExp(String.raw`'[^']*'|${DOUBLE_QUOTED}|\\.`, "gs");

const unquoted = (word: string) =>
  word.replace(QUOTED, (part) => (part.startsWith("\\") ? part.slice(1) : part.slice(1, -1)));

/** Each simple command of a script, as its words from the program on. */
export function commandsOf(script: string): string[][] {
  const commands: string[][] = [[]];
  const nested: string[][] = [];
  for (const { groups: { opening, closing, word, unmatched } = {} } of script
    .replaceAll("\\\n", " ")
    .matchAll(TOKEN)) {
    // Past a quote that cannot be paired, text would be taken for commands.
    if (unmatched) break;
    if (opening) commands.push([]);
    // What follows a substitution is an argument of the command around it.
    if (closing) commands.push([":"]);
    if (!word) continue;
    const [words = [], text] = [commands.at(-1), unquoted(word)];
    if (words.length > 0 || !BEFORE_A_COMMAND.test(text)) words.push(text);
    for (const [quoted] of word.matchAll(QUOTED))
      for (const [inner] of quoted.startsWith('"') ? quoted.matchAll(new RegExp(SUBSTITUTION, "gs")) : [])
        nested.push(...commandsOf(inner.slice(2, -1)));
  }
  return [...commands, ...nested].flatMap((words) =>
    /^(ba)?sh$/.test(words[0] ?? "") && words[1] === "-c" ? commandsOf(words[2] ?? "") : [words],
  );
}

/** A word that is sure to name one program or one file. */
function plain(word = ""): string | undefined {
  const path = word
    .replace(/^\$\{?[A-Z]+_PROJECT_DIR\}?(?=\/)/, GUEST.work)
    .replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, GUEST.home);
  return /^[\p{L}\d_./][\p{L}\d_./+@ -]*$/u.test(path) ? path : undefined;
}

/**
 * What a shell script needs, as images/guest/find-missing takes it: its programs, and after `<` the scripts that it gives an
 * interpreter. It leaves out what the script defines or looks for by itself, and whatever only running it would tell.
 */
export function needsOf(script: string): string[] {
  const commands = commandsOf(script);
  const isOwnConcern = (name: string) =>
    script.includes(`${name}()`) ||
    script.includes(`${name} ()`) ||
    commands.some(
      ([first = "", ...rest]) => /^(command|which|type|hash|function)$/.test(first) && rest.includes(name),
    );
  const movesAway = commands.some(([first]) => first === "cd");
  const needs = commands.flatMap(([first, second]) => {
    const [program, file] = [plain(first), plain(second)];
    if (!program || isOwnConcern(program)) return [];
    const isScript = file && INTERPRETER.test(program) && /\.\w+$/.test(file);
    return isScript ? [program, `<${file}`] : [program];
  });
  const isRelative = (need: string) => /^(<[^/]|[^</].*\/)/.test(need);
  return [...new Set(needs)].filter((need) => !(movesAway && isRelative(need)));
}
