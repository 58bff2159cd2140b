import { isatty } from "node:tty";
import type { Reporter } from "../core/reporter.ts";
import { printable } from "../core/text.ts";
import { mask } from "../secrets/masking/mask.ts";
import { interruptQuestion, tidying } from "./interruption.ts";
import type { Output } from "./output.ts";

async function ask(question: string): Promise<string | undefined> {
  if (!isatty(0) || !isatty(2)) return undefined;
  const { createInterface } = await import("node:readline");
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    prompt.on("SIGINT", () => {
      resolve(interruptQuestion());
      prompt.close();
    });
    prompt.on("close", () => resolve(""));
    prompt.question(`${printable(mask(question))} `, (answer) => {
      resolve(answer.trim());
      prompt.close();
    });
  });
}

/** Talks on standard error, which `err` must write to. */
export function terminalReporter(err: Output): Reporter {
  const notice = (text: string) => err.line(`${err.paint("dim", "omh:")} ${printable(text)}`);
  return {
    notice,
    warn: (text) => err.line(`${err.paint("yellow", "omh: warning:")} ${printable(text)}`),
    ask,
    tidying,
    async confirm(question) {
      const answer = await ask(`${question} [y/N]`);
      return answer === undefined ? undefined : /^y(es)?$/i.test(answer);
    },
    async progress(title, work) {
      if (err.isTerminal) {
        const { showProgress } = await import("./screens/progress.tsx");
        return showProgress(mask(title), (step) => work((text) => step(mask(text))), err.color);
      }
      notice(`${title}...`);
      return work(() => {});
    },
  };
}
