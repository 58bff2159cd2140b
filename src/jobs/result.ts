import * as z from "zod/mini";
import { ACTIONS } from "./actions.ts";

const DECISIONS = ["approved", "changes_requested", "implemented", "skipped", "blocked", "failed"] as const;
const FAILURE_POLICIES = ["block_parent", "continue", "escalate", "escalate_human"] as const;
const LONGEST_RESULT = 256_000;
const DEEPEST = 32;
const MOST_DELEGATIONS = 256;
const MOST_QUESTIONS = 20;
const MOST_CANDIDATES = 20;

const choice = <const T extends readonly [string, ...string[]]>(names: T) =>
  z.enum(names, `must be one of ${names.join(", ")}`);
const words = z.string("must be a string").check(z.regex(/\S/, "must not be empty"));
const name = z
  .string("must be a string")
  .check(z.regex(/^[\w.-]{1,64}$/, "must be up to 64 letters, digits, . _ or -"));
const optional = <T extends z.ZodMiniType>(type: T) =>
  z.pipe(
    z.nullish(type),
    z.transform((value) => value ?? undefined),
  );
const listOf = <T extends z.ZodMiniType>(item: T, most = Infinity) =>
  z.pipe(
    z.nullish(z.array(item, "must be a list").check(z.maxLength(most, `must have at most ${most} entries`))),
    z.transform((value) => value ?? []),
  );
const entries = listOf(
  z.union([z.string(), z.record(z.string(), z.unknown())], "must be a string or an object"),
);

const delegation = z.object(
  {
    id: name,
    action: choice(ACTIONS),
    prompt: words,
    agent: optional(words),
    ephemeral: optional(z.object({ runtime: words }, "must be an object with a runtime")),
    deps: listOf(name),
    timeout: optional(
      z.string("must be a string").check(z.regex(/^([1-9]\d{0,5}[smhd])+$/, "must be a time such as 10m")),
    ),
    model: optional(z.string("must be a string").check(z.regex(/^\w\S*$/, "must be a model's name"))),
    failure_policy: optional(choice(FAILURE_POLICIES)),
  },
  "must be an object",
);

const question = z.object({ id: name, prompt: words, choices: listOf(words) }, "must be an object");

const schema = z.object(
  {
    decision: choice(DECISIONS),
    summary: words,
    findings: entries,
    changes_made: entries,
    tests_run: entries,
    needs: entries,
    delegations: listOf(delegation, MOST_DELEGATIONS),
    human_questions: listOf(question, MOST_QUESTIONS),
    evidence: optional(words),
    checks_blocked: z.optional(z.unknown()),
  },
  "must be an object",
);

export type Delegation = z.infer<typeof delegation>;
export type Result = z.infer<typeof schema>;

const repeated = (ids: string[]) => [...new Set(ids.filter((id, index) => ids.indexOf(id) !== index))];

/** Those that can be ordered after all of their `deps`. What is left out lies on a cycle, or after one. */
export function inOrder(delegations: Delegation[]): Delegation[] {
  const known = new Set(delegations.map(({ id }) => id));
  const done = new Map<string, Delegation>();
  for (;;) {
    const ready = delegations.filter(
      ({ id, deps }) => !done.has(id) && deps.every((dep) => done.has(dep) || !known.has(dep)),
    );
    if (ready.length === 0) return [...done.values()];
    for (const next of ready) done.set(next.id, next);
  }
}

function delegationFaults(delegations: Delegation[]): string[] {
  const ids = delegations.map(({ id }) => id);
  const ordered = new Set(inOrder(delegations).map(({ id }) => id));
  const stuck = ids.filter((id) => !ordered.has(id));
  return [
    ...repeated(ids).map((id) => `delegations: the id ${id} is used more than once`),
    ...delegations.flatMap(({ id, agent, ephemeral, deps }) => [
      ...(Boolean(agent) === Boolean(ephemeral) ? [`delegation ${id}: needs either agent or ephemeral`] : []),
      ...deps
        .filter((dep) => !ids.includes(dep))
        .map((dep) => `delegation ${id}: deps names ${dep}, which is no sibling`),
    ]),
    ...(stuck.length > 0 ? [`delegations: deps form a cycle among ${stuck.join(", ")}`] : []),
  ];
}

/** The JSON object that begins at `start`, whatever follows it. */
function objectAt(text: string, start: number): string {
  let depth = 0;
  let inString = false;
  for (let index = start; index < Math.min(text.length, start + LONGEST_RESULT); index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += Number(character === "\\");
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return text.slice(start, index + 1);
  }
  return text.slice(start, start + LONGEST_RESULT + 1);
}

/** The last result in a message. An earlier one may be a quotation, so it never stands in for a broken one. */
function lastObject(message: string): string | undefined {
  const starts = [...message.matchAll(/\{\s*"omh_result"\s*:/g)].slice(-MOST_CANDIDATES);
  let [found, end]: [string | undefined, number] = [undefined, 0];
  for (const { index } of starts) {
    if (index < end) continue;
    const text = objectAt(message, index);
    found = text;
    end = parsed(text) instanceof Error ? index : index + text.length;
  }
  return found;
}

function parsed(text: string): { omh_result?: unknown } | Error {
  try {
    return JSON.parse(text);
  } catch (error) {
    return error as Error;
  }
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => isDeeperThan(depth - 1, item));
}

export const givesUp = (result: Result | undefined): result is Result & { decision: "failed" | "blocked" } =>
  result?.decision === "failed" || result?.decision === "blocked";

/** Reads an agent's final message. The faults are all that a repair must put right. */
export function parseResult(message: string, mayDelegate = true): { result: Result } | { faults: string[] } {
  const text = lastObject(message);
  if (!text) return { faults: ['the final message does not end with a {"omh_result": ...} object'] };
  if (Buffer.byteLength(text) > LONGEST_RESULT)
    return { faults: [`the omh_result object is over ${LONGEST_RESULT} bytes: shorten it`] };
  const value = parsed(text);
  if (value instanceof Error) return { faults: ["the omh_result object is not valid JSON"] };
  if (isDeeperThan(DEEPEST, value))
    return { faults: [`the omh_result object is nested over ${DEEPEST} deep`] };
  const whole = schema.safeParse(value.omh_result);
  const delegations =
    z.object({ delegations: schema.shape.delegations }).safeParse(value.omh_result).data?.delegations ?? [];
  const asks = delegations.length + (whole.data?.human_questions.length ?? 0) > 0;
  const faults = [
    ...(whole.error?.issues ?? []).map(({ path, message }) => `${path.join(".") || "omh_result"} ${message}`),
    ...delegationFaults(delegations),
    ...repeated(whole.data?.human_questions.map(({ id }) => id) ?? []).map(
      (id) => `human_questions: the id ${id} is used more than once`,
    ),
    ...(asks && !mayDelegate
      ? ["this job must finish by itself: delegations and human_questions must be empty"]
      : []),
    ...(asks && mayDelegate && givesUp(whole.data)
      ? [
          'this decision ends the job, so nobody would get its delegations or human_questions: decide "skipped" to wait for them',
        ]
      : []),
  ];
  return whole.data && faults.length === 0 ? { result: whole.data } : { faults };
}
