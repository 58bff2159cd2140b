import fc from "fast-check";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { scalarOf, splitFrontMatter } from "../../src/core/front-matter.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { droppedNotices, fitProfile } from "../../src/harness/fit.ts";
import { renderDocument } from "../../src/harness/render/documents.ts";
import { parseServers, renderServers, type ServerSpec } from "../../src/harness/render/mcp.ts";
import { patchesAsFiles } from "../../src/harness/render/profile.ts";
import { fill } from "../../src/harness/template.ts";
import { defaultSettings } from "../../src/profile/settings.ts";
import type { Profile } from "../../src/profile/types.ts";

const entry = (name: string) => ({ name, origin: "yours", path: "" }) as const;

const text = fc.oneof(
  fc.string({ unit: "grapheme" }),
  fc.constantFrom("${TOKEN}", "Bearer ${A}", "{{args}}", "$&"),
);
const variables = fc.dictionary(fc.constantFrom("TOKEN", "A", "X-Key"), text, { noNullPrototype: true });
const name = fc.stringMatching(/^[a-z][\w.-]{0,8}$/);
const server: fc.Arbitrary<ServerSpec> = fc.oneof(
  fc.record({
    name,
    transport: fc.constant("stdio" as const),
    command: text,
    args: fc.array(text),
    env: variables,
  }),
  fc.record({
    name,
    transport: fc.constantFrom("http" as const, "sse" as const),
    url: text,
    headers: variables,
  }),
);

test.each(["claude", "codex", "opencode", "gemini", "kimi", "omp"])(
  "%s's MCP file parses back",
  (harness) => {
    const binding = loadAdapter(harness).capabilities.mcp!;
    // opencode has one word for both kinds of remote server, and tries each.
    const expressible = server.filter(({ transport }) =>
      transport === "sse" ? !/^(codex|opencode)$/.test(harness) : true,
    );
    const parsesBack = (servers: ServerSpec[]) => {
      const [{ content }] = patchesAsFiles([{ path: binding.path, value: renderServers(binding, servers) }]);
      const document = binding.path.endsWith(".toml") ? parseToml(content) : JSON.parse(content);
      expect(parseServers(binding, document)).toEqual({ servers, unread: [], extra: new Map() });
    };
    fc.assert(fc.property(fc.uniqueArray(expressible, { selector: (one) => one.name }), parsesBack), {
      seed: 3,
    });
  },
);

test.each([
  ["description: Use when: tests fail", "Use when: tests fail"],
  ['description: "Say \\"hi\\""', 'Say "hi"'],
  ["description: 'It''s fine'", "It's fine"],
  ["description: >-\n  Two\n  lines\nmodel: opus", "Two lines"],
  ["description: | \n  Mine\n# model: opus", "Mine"],
  ["description: One\u2028line: only", "One\u2028line: only"],
  ["model: opus", undefined],
])("front matter %j is described as %j", (front, description) => {
  for (const end of ["\n", "\r\n", "\r"]) {
    const markdown = splitFrontMatter(`\ufeff---\n${front}\n---\n\nBody\n---\n`.replaceAll("\n", end));
    expect([scalarOf(markdown, "description"), markdown.body]).toEqual([description, "Body\n---\n"]);
  }
});

test("one command is rendered in each harness's format", () => {
  const command = {
    ...entry("fix"),
    text: "---\ndescription: Fix: it\nmodel: opus\n---\nFix $ARGUMENTS now.\n",
  };
  const as = (harness: string) => renderDocument(loadAdapter(harness).capabilities.commands!, command);
  const front = (harness: string) => parseYaml(as(harness).content.split("---")[1]);
  expect(front("claude")).toEqual({ description: "Fix: it", model: "opus" });
  expect(front("opencode")).toEqual({ description: "Fix: it" });
  expect([as("codex").name, front("codex")]).toEqual([
    "fix/SKILL.md",
    { name: "fix", description: "Fix: it" },
  ]);
  expect(parseToml(as("gemini").content)).toEqual({ description: "Fix: it", prompt: "Fix {{args}} now.\n" });
});

test("what a harness cannot express is dropped by name, with the reason", () => {
  const profile: Profile = {
    ...{ settings: defaultSettings(), features: [], notices: [], rules: [] },
    skills: [{ ...entry("ship"), fingerprint: "" }],
    commands: [{ ...entry("ship"), text: "Ship." }],
    subagents: [{ ...entry("scout"), text: "---\ntools: Read\n---\nLook." }],
    mcp: [{ ...entry("feed"), transport: "sse", url: "https://example.com", headers: {} }],
    hooks: [
      { ...entry("on-read"), on: "before-tool", tools: ["read"], action: { kind: "run", text: "true" } },
      { ...entry("advise"), on: "after-tool", tools: [], action: { kind: "inject", text: "Hi" } },
    ],
  };
  const notices = (harness: string) =>
    droppedNotices(harness, fitProfile(loadAdapter(harness), profile).dropped);
  expect(notices("claude")).toEqual([]);
  expect(notices("codex")).toEqual([
    "codex dropped mcp: feed (no `sse` transport)",
    "codex dropped commands: ship (commands become skills here, and a skill has that name)",
    "codex dropped hooks: on-read (no `read` tool)",
    "codex dropped subagents: the `tools` of scout (it gets every tool)",
  ]);
  expect(notices("kimi")).toContain("kimi dropped hooks: advise (no way to inject text at `after-tool`)");
});

test.each(["opencode", "omp"])(
  "%s's plugin refuses a call when the hook runtime cannot start",
  async (name) => {
    const source = fill(loadAdapter(name).pluginSource!, { runtime: "/nonexistent/hook" });
    const plugin = await import(`data:text/javascript,${encodeURIComponent(source)}`);
    if (name === "opencode") {
      await expect((await plugin.omh())["tool.execute.before"]({ tool: "bash" }, {})).rejects.toThrow(
        "ENOENT",
      );
      return;
    }
    const handlers = new Map();
    plugin.default({ on: handlers.set.bind(handlers) });
    expect(await handlers.get("tool_call")({ toolName: "bash" })).toMatchObject({ block: true });
  },
);
