import type { Hook } from "../profile/types.ts";

const FIRST_WORD = /^\s*(?:\w+=[^\s"'$`(]*\s+)*([A-Za-z][\w.+-]*)(?=[\s;]|$)(?!\s*\()/;
const OWN_TEST = /^command -v \S+( \|\| exit\n|$)/;

function firstProgram({ origin }: Hook, command: string | undefined): string | undefined {
  if (!command || (origin !== "yours" && origin !== "repo") || command.includes("||")) return undefined;
  return FIRST_WORD.exec(command)?.[1];
}

/** The program on the PATH without which one of the user's hooks could only fail, if that is plain to see. */
export function programOf(hook: Hook): string | undefined {
  return firstProgram(hook, hook.action.kind === "run" ? hook.action.text : hook.capture);
}

/** With the program of its `when`, without which the hook would be skipped in silence. */
export function programsOf(hook: Hook): string[] {
  const when = hook.when?.replace(OWN_TEST, "");
  return [programOf(hook), firstProgram(hook, when)].flatMap((program) => program ?? []);
}

/** Tested when the hook is due, so that it starts to work once the program is installed. */
export function onlyWithItsProgram(hook: Hook): Hook {
  const program = programOf(hook);
  if (!program) return hook;
  const test = `command -v ${program}`;
  return { ...hook, when: hook.when ? `${test} || exit\n${hook.when}` : test };
}
