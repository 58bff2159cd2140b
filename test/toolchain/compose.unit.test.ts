import fc from "fast-check";
import { expect, test } from "vitest";
import { shellCommand } from "../../src/core/text.ts";
import { composeService, interpolate, wordsOf } from "../../src/toolchain/compose.ts";
import { refusal } from "../support/refusals.ts";

const read = (content: string, name = "db") =>
  composeService({ name: "compose.yaml", content }, name, new Map([["NAME", "shop"]]));

test("a service keeps its image, environment and command, and nothing of the host's", () => {
  const service = read(`
x-common: &common
  restart: always
  environment: [A=b=c, "DB=\${NAME}", PATH, "PASSWORD=\${HOME}"]
services:
  db:
    <<: *common
    image: postgres:\${VERSION:-17}
    command: postgres -c 'search_path=a, b'
    ports: ["127.0.0.1:15432:5432", { target: 6432 }]
    volumes: [data:/data, /anonymous, ./init:/init:ro, "~/x:/x", { type: bind, source: /, target: /host }]
    privileged: true
    network_mode: host
    env_file: .env
    healthcheck: { test: pg_isready }
`);
  expect(service).toEqual({
    name: "db",
    image: "postgres:17",
    env: { A: "b=c", DB: "shop", PASSWORD: "" },
    command: ["postgres", "-c", "search_path=a, b"],
    volumes: ["/data", "/anonymous"],
    ports: [5432, 6432],
    healthcheck: ["sh", "-c", "pg_isready"],
    skipped: [
      ...["privileged", "network_mode", "env_file"],
      ...["/init", "/x", "/host"].map((path) => `the host mount at ${path}`),
      ...["$HOME (not in [env])", "$PATH (not in [env])"],
    ],
  });
});

test.each([
  ["$$A $A ${A}", "$A a a"],
  ["${EMPTY:-d} ${EMPTY-d}|${NONE-d}", "d |d"],
  ["${A:+r}|${NONE:+r}|${NONE:-${A}}", "r||a"],
])("%s becomes %s", (text, expected) => {
  expect(interpolate(text, new Map(Object.entries({ A: "a", EMPTY: "" })), new Set())).toBe(expected);
});

test("a quoted command splits back into its words", () => {
  const words = fc.array(fc.string({ unit: fc.constantFrom(..." \n'\"\\$aé") }));
  fc.assert(
    fc.property(words, (all) => void expect(wordsOf(shellCommand(all))).toEqual(all)),
    { seed: 6 },
  );
});

test("a file or service that cannot be used is named", () => {
  expect(refusal("invalid_settings", () => read("services: [\n"))).toContain(
    "compose.yaml is not valid YAML",
  );
  expect(refusal("invalid_settings", () => read("services: { postgres: { image: a } }", "postgre"))).toMatch(
    /no service.*postgres/s,
  );
  expect(refusal("invalid_settings", () => read("services: { db: { build: . } }"))).toContain(
    "does not build services",
  );
});

test("a command keeps what is escaped or empty", () => {
  expect(wordsOf(String.raw`sh -c "echo \$A \"b\" \n" '' c\ d`)).toEqual([
    "sh",
    "-c",
    String.raw`echo $A "b" \n`,
    "",
    "c d",
  ]);
});
