import { statSync } from "node:fs";
import * as z from "zod/mini";
import { OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import type { Report, Tokens } from "../harness/report.ts";
import { inHome, omhHome } from "../home/layout.ts";
import { readToml } from "../profile/source.ts";

const rate = () => z.number().check(z.nonnegative());
const priceSchema = () =>
  z.strictObject({
    input: rate(),
    output: rate(),
    "cache-read": z.optional(rate()),
    "cache-write": z.optional(rate()),
  });

type Price = z.infer<ReturnType<typeof priceSchema>>;
type Prices = Map<string, Price>;

function pricesIn(path: string): [string, Price][] {
  const schema = z.strictObject({ models: z._default(z.record(z.string(), priceSchema()), {}) });
  const { data, error } = schema.safeParse(readToml(path) ?? {});
  if (data) return Object.entries(data.models);
  throw new OmhError(
    "invalid_settings",
    `${path}: ${error.issues[0]?.path.join(".") || "its top level"} is not a price`,
    {
      remedy: 'Under [models], write dollars per million tokens: "my-model" = { input = 3, output = 15 }',
    },
  );
}

let loaded: { prices: Prices; key: string } | undefined;

/** The user's over the shipped ones. It is asked for every line of a job's output, so it parses only a change. */
function loadPrices(): Prices {
  const key = `${omhHome()} ${statSync(inHome.prices(), { throwIfNoEntry: false })?.mtimeMs}`;
  if (loaded?.key !== key) loaded = { key, prices: readPrices() };
  return loaded.prices;
}

function readPrices(): Prices {
  return new Map([...pricesIn(shipped("base-set", "prices.toml")), ...pricesIn(inHome.prices())]);
}

/** A provider in front or a date behind names the same model. Any other likeness of names proves nothing. */
function priceOf(prices: Prices, model: string): Price | undefined {
  const bare = model.replace(/^(anthropic|openai|google|moonshotai)\//, "");
  return prices.get(model) ?? prices.get(bare) ?? prices.get(bare.replace(/-\d{4}-?\d\d-?\d\d$/, ""));
}

function costAt(price: Price | undefined, tokens: Tokens): number {
  const part = (count: number, perMillion = Number.NaN) => (count === 0 ? 0 : (count * perMillion) / 1e6);
  return (
    part(tokens.input, price?.input) +
    part(tokens.output, price?.output) +
    part(tokens.cacheRead, price?.["cache-read"]) +
    part(tokens.cacheWrite, price?.["cache-write"])
  );
}

/** The harness's own figure, or else list prices. Undefined if any token has no price, or none was counted. */
export function costOf({ cost, tokens }: Pick<Report, "cost" | "tokens">): number | undefined {
  const used = Object.entries(tokens);
  if (cost !== undefined || used.length === 0) return cost;
  const known = loadPrices();
  const total = used.reduce((sum, [model, counts]) => sum + costAt(priceOf(known, model), counts), 0);
  return Number.isFinite(total) ? total : undefined;
}
