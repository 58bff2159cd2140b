import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { expect, test, vi } from "vitest";
import { Cli } from "../../src/cli/context.ts";
import { globalsOf } from "../../src/cli/flags.ts";
import { parseInvocation } from "../../src/cli/invocation.ts";
import { buildProgram, spelledOut } from "../../src/cli/program.ts";
import { adapterNames } from "../../src/harness/names.ts";
import { assign, assignmentsIn, pathOf, requireDefinition } from "../../src/profile/assignments.ts";
import { codeIn, PAGES, ROOT, textOf } from "./pages.ts";

vi.mock("omh:commands", () => import("../cli/registry.ts"));
vi.mock("omh:names", async () => {
  const { commands, sessionVerbs } = await import("../cli/registry.ts");
  return { commands: Object.keys(commands), sessionVerbs: Object.keys(sessionVerbs) };
});

/** qwen is the manual's own example of an adapter. */
const HARNESSES = [...adapterNames(), "shell", "qwen"];
const SAMPLES = { sNN: "s01", "<harness>": "claude", "<verb>": "log", "<id>": "s01" };
const isBlank = (word: string) => /<[\w/ -]+>|\.\.\.|…/.test(word);

/** The words of each call of omh in a line of shell. */
function callsIn(line: string): string[][] {
  const words = line.replace(/"\$\((.*)\)"/, "; $1").match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const commands: string[][] = [[]];
  for (const word of words) {
    if (word.startsWith("#")) break;
    if (/^(\\?\||&&|;|<|>)$/.test(word)) commands.push([]);
    else commands.at(-1)?.push(SAMPLES[word] ?? word.replace(/^(["'])(.*)\1$|^\[(\w+)\]$/, "$2$3"));
  }
  return commands
    .map((command) => command.slice(command.findIndex((word) => !/^(\$$|[A-Z_]+=)/.test(word))))
    .flatMap(([program, ...args]) => (program === "omh" ? [args] : []));
}

function checkSetting([key, ...words]: string[]): void {
  if (isBlank(key)) return;
  const [path, document] = [pathOf(key), {}];
  const { type } = requireDefinition(path);
  if (words.length === 0 || words.some(isBlank)) return;
  assign(document, path, type.fromWords(words));
  assignmentsIn(document);
}

/** Throws unless omh would take these words. A mention in prose may leave out what a command requires. */
async function parse(args: string[], isMention: boolean): Promise<void> {
  const invocation = parseInvocation(args, (word) => word === "fix-login");
  if (invocation.kind === "launch") {
    if (HARNESSES.includes(invocation.harness) || isBlank(invocation.harness)) return;
    throw new Error(`there is no harness called ${invocation.harness}`);
  }
  const words = spelledOut(invocation.words.filter((word) => word !== "..."));
  if (words.length === 0) return;
  const program = await buildProgram(new Cli(globalsOf({}), undefined), words);
  const silence = (command: Command) => {
    command.configureOutput({ writeOut() {}, writeErr() {} }).commands.forEach(silence);
  };
  silence(program);
  program.hook("preAction", (_, command) => {
    if (/^(config|repo) (un)?set$/.test(`${command.parent?.name()} ${command.name()}`))
      checkSetting(command.args);
    throw new Error("parsed");
  });
  const mayLack = isMention || args.some(isBlank);
  await program.parseAsync(words, { from: "user" }).catch((error) => {
    if (error.message === "parsed" || error.exitCode === 0) return;
    if (!mayLack || !/^missing required|(not specified|argument missing)$|outputHelp/.test(error.message))
      throw error;
  });
}

async function faultsIn(markdown: string): Promise<string[]> {
  const faults: string[] = [];
  for (const code of codeIn(markdown)) {
    const isMention = code.type === "inlineCode";
    // What omh prints can begin with its name too.
    const shown =
      isMention || code.lang === "sh" ? /^/ : code.lang === "text" ? /^ +(omh [^[]|eval)/ : /^\$ /;
    const lines = isMention ? [code.value] : code.value.replaceAll("\\\n", "").split("\n");
    for (const args of lines.filter((line) => shown.test(line)).flatMap(callsIn)) {
      await parse(isMention && `${args}` === "--new" ? [] : args, isMention).catch((error) =>
        faults.push(`omh ${args.join(" ")}: ${error.message}`),
      );
    }
  }
  return faults;
}

/** Messages begin with omh's name too, as in `omh has no base image yet`. */
const withoutMessages = (page: string) =>
  page.replace(/^\| *Message.*\n(\|.*\n)+/gm, (table) => table.replace(/^\|[^|]*/gm, ""));

const AGENTS_READ = readdirSync(join(ROOT, "base-set"), { recursive: true })
  .map((name) => `base-set/${name}`)
  .filter((path) => path.endsWith(".md"));

test.for([...PAGES, ...AGENTS_READ])("omh takes every command line in %s", async (page) => {
  expect(await faultsIn(withoutMessages(textOf(page)))).toEqual([]);
});

test.for([
  ["Run `omh s comit`.", "comit is not a command"],
  ["Run `omh cluade`.", "no harness"],
  ["Run `omh claude --new`.", "omh's flag"],
  ["Run `omh repo set netwrok open`.", "unknown key"],
  ["Run `omh config set network closed`.", "must be"],
  ["```sh\ngit diff | omh s02 commit --kep # all\n```", "unknown option"],
  ["```console\n$ omh eject claude\n```", "required option"],
])("a wrong command line is found: %j", async ([markdown, fault]) => {
  expect(await faultsIn(markdown)).toEqual([expect.stringContaining(fault)]);
});
