import { createInterface } from "node:readline";
import { interruptQuestion } from "./interruption.ts";

/** With no output to write to, the line editor shows nothing of what is typed. */
function typed(question: string): Promise<string> {
  const prompt = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(`${question} `);
  return new Promise<string>((resolve) => {
    prompt.on("SIGINT", () => {
      resolve(interruptQuestion());
      prompt.close();
    });
    prompt.on("close", () => resolve(""));
    prompt.on("line", resolve);
  }).finally(() => {
    prompt.close();
    process.stderr.write("\n");
  });
}

/** Standard input, or a hidden prompt on a terminal. It stops reading once it has more than `limit` bytes. */
export async function readSecret(question: string, limit: number): Promise<string> {
  if (process.stdin.isTTY) return typed(question);
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > 2 * limit) break;
  }
  return bytes.toString();
}
