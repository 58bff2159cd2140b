import { expect, test } from "vitest";
import { editorCommand } from "../../src/access/ssh/editors.ts";
import type { Repo } from "../../src/core/session.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { newSession } from "../../src/home/sessions.ts";
import { keyTemplates } from "../../src/memory/launch/templates.ts";
import { costOf } from "../../src/overview/prices.ts";
import { loadCatalogue } from "../../src/profile/catalogue.ts";
import { loadSettings } from "../../src/profile/profile.ts";
import { parseStack } from "../../src/toolchain/stacks.ts";
import { checkout } from "../profile/fixture.ts";
import { codeIn, PAGES, textOf } from "./pages.ts";

const USED = { input: 1, output: 1, cacheRead: 1, cacheWrite: 1 };

type Kind = [sign: RegExp, file: string, read: (repo: Repo, path: string) => unknown];

/** An example is of the first kind whose sign it has. */
const KINDS: Kind[] = [
  [/^name = "qwen"/, "~/adapters/qwen.toml", () => loadAdapter("qwen")],
  [/^name = "codium"/, "~/editors/codium.toml", (repo) => editorCommand("codium", newSession(repo, "s01"))],
  [/^name = "ruby"/, "~/stacks/ruby.toml", (_, path) => parseStack("ruby", path)],
  [/^\[keys]/, ".omh/memory.toml", keyTemplates],
  [/^\[models]/, "~/prices.toml", () => costOf({ tokens: { "my-model": USED } })],
  [/"on":/, "~/hooks/example.json", loadCatalogue],
  [/^/, "~/settings.toml", loadSettings],
];

const examples = PAGES.flatMap((page) =>
  codeIn(textOf(page)).flatMap((code) =>
    code.type === "code" && (code.lang === "toml" || (code.lang === "json" && page === "docs/hooks.md"))
      ? { where: `${page}:${code.position?.start.line}`, text: code.value }
      : [],
  ),
);

test.for(examples)("omh reads the file shown at $where", ({ text }) => {
  const [, file, read] = KINDS.find(([sign]) => sign.test(text))!;
  const { repo, at } = checkout({ [file]: text });
  expect(read(repo, at(file))).toBeTruthy();
});
