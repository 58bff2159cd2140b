import * as z from "zod/mini";
import { ignored } from "../core/debug.ts";

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern));
  } catch (error) {
    ignored(error);
    return false;
  }
}

/** A function, so that a launch that reads only shipped stacks never builds it. */
export function stackSchema() {
  const text = z.string().check(z.minLength(1));
  const word = z.string().check(z.regex(/^\w[\w.+-]*$/));
  const path = text.check(z.refine((name) => !/^\/|(^|\/)\.\.(\/|$)/.test(name)));
  const list = <T extends z.ZodMiniType>(item: T) => z.optional(z.array(item));
  const table = z.optional(z.record(text, z.string()));
  const clue = { file: path, key: z.optional(text), match: z.optional(text.check(z.refine(compiles))) };
  const choice = z.strictObject({ if: list(text), run: z.optional(text) });
  const environment = { env: table, path: list(text) };
  const provide = z.strictObject({
    name: word,
    because: text,
    needs: list(word),
    if: list(text),
    when: z.optional(text),
    versions: list(z.strictObject({ ...clue, as: z.optional(text) })),
    aliases: table,
    prefer: list(text),
    "in-base": z.optional(text),
    conda: list(word),
    npm: z.optional(text),
    packages: list(text),
    install: z.optional(text),
    ...environment,
  });
  return z.strictObject({
    name: word,
    marker: z.union([path, z.array(path)]),
    leaves: list(path),
    ...environment,
    signs: z.optional(z.record(word, z.array(z.strictObject(clue)))),
    provide: list(provide),
    setup: list(choice),
    checks: list(choice),
    format: list(z.strictObject({ if: list(text), files: z.array(text), run: text })),
  });
}

/** One ecosystem, as docs/toolchains.md describes it. */
export type Stack = z.infer<ReturnType<typeof stackSchema>>;
export type Provide = NonNullable<Stack["provide"]>[number];
export type Clue = NonNullable<Stack["signs"]>[string][number];
