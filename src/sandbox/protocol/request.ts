/** The parts from which requests.ts describes a request. */
import * as z from "zod/mini";

export type None = Record<string, never>;

/** The arguments of a request that src/guest/programs/serve-request.ts serves. */
export interface Served<Args> {
  served: Args;
}

export const served = <Args>(args: Args): Served<Args> => ({ served: args });

/** The request must succeed, and all that it prints is its answer. `parse` throws on what is not one. */
export interface ValueReply<Value> {
  kind: "value";
  mostBytes: number;
  parse(output: string): Value;
}

type Reply =
  | ValueReply<unknown>
  /** Its status and the end of each output, where a failure is an answer too. */
  | { kind: "outcome" }
  /** The running program. Past `mostBytes` its output fails. With none, the caller holds no more than it can use. */
  | { kind: "stream"; mostBytes: number | undefined };

export interface Request {
  /** Finishes the sentence "s01 could not". */
  does: string;
  /** The oldest protocol version whose sandboxes have all that it needs. */
  since: number;
  command(args: never): string[] | Served<unknown>;
  reply: Reply;
}

const USUAL_BYTES = 64 << 10;

export const parsed = <Value>(
  parse: (output: string) => Value,
  mostBytes = USUAL_BYTES,
): ValueReply<Value> => ({
  kind: "value",
  mostBytes,
  parse,
});

/** The schema is made only when it is needed, since a launch loads the whole table. */
export const json = <Value>(schema: () => z.ZodMiniType<Value>, mostBytes?: number): ValueReply<Value> =>
  parsed((output) => z.parse(schema(), JSON.parse(output)), mostBytes);

export const oneOf = <const Word extends string>(...words: Word[]): ValueReply<Word> =>
  parsed((output) => z.parse(z.enum(words), output.trim()));

export const NOTHING = parsed((): void => {});
export const TEXT = parsed((output) => output);
export const OUTCOME = { kind: "outcome" } as const;
export const stream = (mostBytes?: number) => ({ kind: "stream", mostBytes }) as const;
