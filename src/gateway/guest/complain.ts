import { messageOf } from "../../core/errors.ts";

/** For the container's log. One session's trouble must not end the program that all of them use. */
export function complain(error: unknown): void {
  process.stderr.write(`${messageOf(error)}\n`);
}
