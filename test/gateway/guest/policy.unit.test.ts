import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isNear } from "../../../src/gateway/guest/addresses.ts";
import { permitted, proxyFor } from "../../../src/gateway/guest/dial.ts";
import type { Grant } from "../../../src/gateway/guest/grant.ts";
import {
  endpointOf,
  formatPattern,
  isListed,
  parseEndpoint,
  parsePattern,
} from "../../../src/gateway/guest/hosts.ts";
import { vetModelRequest } from "../../../src/gateway/guest/model-request.ts";
import { judge, wayTo } from "../../../src/gateway/guest/policy.ts";
import { unlisted } from "../../../src/gateway/guest/refusal.ts";
import { blockedHosts } from "../../../src/gateway/traffic.ts";
import { newSession } from "../../../src/home/sessions.ts";
import { grantOf, KEY, PLACEHOLDER, provider } from "./fixture.ts";

const SEEDED = { seed: 5, numRuns: 300 };
const at = (target: string) => parseEndpoint(target)!;

function decide(grant: Grant, line: string, headers = {}) {
  const [method, address] = line.split(" ");
  return judge(grant, { method, url: new URL(address), endpoint: endpointOf(address)!, headers });
}

describe("the list", () => {
  test.for([
    ["a.test", "a.test:443 A.Test.:80", "a.test:8443 b.a.test:443 ba.test:443 a.test.b.test:443"],
    ["*.a.test", "b.a.test:443 c.b.a.test:80", "a.test:443 ba.test:443 b.a.test:22"],
    ["a.test:22", "a.test:22", "a.test:443"],
    ["bücher.test", "xn--bcher-kva.test:443", "bucher.test:443"],
    ["localhost:5432", "127.0.0.1:5432 [::1]:5432 2130706433:5432", "localhost:5433 127.0.0.2:5432"],
    ["192.0.2.7:80", "192.0.2.7:80 0xc0000207:80", "192.0.2.70:80"],
    ["*.internal", "wiki.internal:443", "host.docker.internal:443"],
  ])("%s", ([entry, passing, failing]) => {
    expect(passing.split(" ").filter((target) => !isListed([entry], at(target)))).toEqual([]);
    expect(failing.split(" ").filter((target) => isListed([entry], at(target)))).toEqual([]);
  });

  test("whatever parses is canonical, and safe to put in a command", () => {
    const piece = fc.constantFrom(..."*. . : [ ] @ / % \n a B é 0 80 0x7f ::1 - _ $( ; `".split(" "));
    fc.assert(
      fc.property(fc.string({ unit: piece, maxLength: 6 }), (text) => {
        const pattern = parsePattern(text);
        if (!pattern) return;
        expect(formatPattern(pattern)).toMatch(/^[a-z0-9_.:*[\]-]+$/);
        expect(parsePattern(formatPattern(pattern))).toEqual(pattern);
      }),
      SEEDED,
    );
  });

  test("a name with anything put before or after it is another name", () => {
    fc.assert(
      fc.property(fc.domain(), fc.stringMatching(/^[a-z]{1,5}$/), (name, more) => {
        const others = [`${more}${name}:443`, `${name}.${more}:443`].flatMap(
          (text) => parseEndpoint(text) ?? [],
        );
        return !others.some((other) => isListed([name, `*.${name}`], other));
      }),
      SEEDED,
    );
  });

  test("an open network leaves the user's machine closed", () => {
    const grant = grantOf({ open: true });
    expect([wayTo(grant, at("a.test:22")), wayTo(grant, at("localhost:22"))]).toEqual(["tunnel", "refuse"]);
  });
});

describe("what a name resolves to", () => {
  test("may be private, and not the user's machine or its link", () => {
    const near =
      "127.0.0.1 127.9.9.9 0.0.0.0 169.254.169.254 ::1 :: fe80::1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe 10.0.0.5";
    expect(near.split(" ").filter((address) => !isNear(address, ["10.0.0.5"]))).toEqual([]);
    const far = ["10.0.0.6", "192.168.1.1", "192.0.2.1", "2001:db8::1"];
    expect(far.filter((address) => isNear(address, ["10.0.0.5"]))).toEqual([]);
  });

  test("is used only where it is far, or listed itself", () => {
    const grant = grantOf({ listed: ["a.test:80", "a.test:81", "localhost:81"] });
    expect(permitted(grant, at("a.test:80"), ["127.0.0.1", "192.0.2.1"], [])).toEqual(["192.0.2.1"]);
    expect(permitted(grant, at("a.test:81"), ["127.0.0.1"], [])).toEqual(["127.0.0.1"]);
    expect(() => permitted(grant, at("a.test:80"), ["127.0.0.1"], [])).toThrow("omh allow localhost:80");
  });

  test("is left to the user's proxy, except under NO_PROXY", () => {
    const upstream = { httpsProxy: "proxy.test:3128", noProxy: ".corp.test, b.test:443" };
    const targets = ["a.test:443", "xcorp.test:443", "x.corp.test:443", "b.test:443", "localhost:443"];
    expect(targets.filter((target) => proxyFor(upstream, at(target), true))).toEqual(targets.slice(0, 2));
  });
});

describe("a provider", () => {
  const grant = grantOf({ routes: [provider("https://api.test/team/v1")] });
  const own = { "x-api-key": PLACEHOLDER };

  test.for([
    "POST https://api.test/team/v1/messages",
    "POST https://api.test/team/v1/chat/completions",
    "POST https://api.test/team/v1/responses",
    "POST https://api.test/team/v1/models/m:streamGenerateContent?alt=sse",
    "GET https://api.test/team/v1/models",
  ])("takes %s", (line) => expect(decide(grant, line, own).headers["x-api-key"]).toBe(KEY));

  test.for([
    "POST https://api.test/team/v1/files",
    "POST https://api.test/team/v1/messages/batches",
    "PUT https://api.test/team/v1/messages",
    "POST https://api.test/other/v1/messages",
    "POST https://api.test/team/v1x/messages",
    "POST https://api.test/team/v1/..%2f..%2fother/messages",
    "POST https://api.test/team/v1/files;/messages",
    "POST https://api.test/team/v1/messages?key=theirs",
    "POST http://api.test:443/team/v1/messages",
  ])("is refused %s", (line) => expect(() => decide(grant, line, own)).toThrow("omh blocked"));

  test("is sent no body without this session's key, or with another beside it", () => {
    for (const headers of [{}, { ...own, authorization: "Bearer theirs" }])
      expect(() => decide(grant, "POST https://api.test/team/v1/messages", headers)).toThrow("omh blocked");
  });

  test("that the user lists takes anything, and the key still only under its base URL", () => {
    const listed = { ...grant, listed: ["api.test"] };
    expect(decide(listed, "POST https://api.test/team/v1/files", own).headers["x-api-key"]).toBe(KEY);
    expect(decide(listed, "POST https://api.test/x", { "x-api-key": "b" }).headers).toEqual({
      "x-api-key": "b",
    });
    expect(() => decide(listed, "POST https://api.test/x", own)).toThrow("base URL");
    expect(() => decide(listed, "TRACE https://api.test/team/v1/x", own)).toThrow("show the key");
  });
});

describe("a model request", () => {
  const vet = (text: string) => `${vetModelRequest(at("api.test:443"), Buffer.from(text))}`;
  const url = "https://elsewhere.test/";

  test.for([
    { tools: [{ type: "web_fetch_20250910", name: "web_fetch" }] },
    { mcp_servers: [{ url }] },
    { tools: [{ type: "mcp", server_url: url }] },
    { tools: [{ urlContext: {} }] },
    { tools: [{ type: "browser_20270101", name: "browser" }] },
    { request: { tools: [{ functionDeclarations: [], openPage: {} }] } },
    { input: [{ tools: [{ type: "namespace", tools: [{ type: "crawler" }] }] }] },
    {
      messages: [
        { content: [{ type: "tool_result", content: [{ type: "image", source: { type: "url", url } }] }] },
      ],
    },
    { messages: [{ content: [{ type: "image_url", image_url: { url } }] }] },
    { input: [{ content: [{ type: "input_file", file_url: url }] }] },
    { contents: [{ parts: [{ fileData: { fileUri: url } }] }] },
    { api_base: url },
    { type: "tool_use", input: [], tools: [{ type: "mcp" }] },
    { input: [{ content: [{ type: "input_image", image_url: "//elsewhere.test/a" }] }] },
  ])("may not make the provider call out: %j", (body) => {
    expect(() => vet(JSON.stringify(body))).toThrow("reach another host");
  });

  test("may speak of such things", () => {
    const content = [
      { type: "text", text: `{"type":"web_fetch"} ${url}` },
      { type: "web_search_tool_result", content: [{ type: "web_search_result", url }] },
      { type: "tool_use", input: { url, type: "mcp" } },
      { type: "image_url", image_url: { url: "data:image/png;base64,AA" } },
    ];
    const tools = [
      { name: "WebFetch", input_schema: { properties: { api_key: {} } } },
      { type: "web_search_20250305" },
      { type: "namespace", tools: [{ type: "function" }, { type: "custom" }, { type: "tool_search" }] },
      { functionDeclarations: [{ name: "web_fetch" }], googleSearch: {} },
    ];
    const text = JSON.stringify({ messages: [{ content }], tools });
    expect(vet(text)).toBe(text);
  });

  test("goes on as the gateway read it", () => {
    expect(vet('{"tools":[{"type":"mcp"}],"tools":[]}')).toBe('{"tools":[]}');
    expect(vet('{"tools":[{"type":"web_search","external_web_access":true}]}')).toContain('access":false');
    expect(() => vet("\x1f\x8b")).toThrow("not plain JSON");
  });
});

describe("a registry", () => {
  const grant = grantOf({
    listed: ["vanity.test"],
    routes: [
      { kind: "npm", url: "https://npm.test/team/", authorization: "Bearer mine" },
      { kind: "go", url: "https://go.test/", moduleHosts: ["forge.test"] },
    ],
  });

  test.for([
    "GET https://npm.test/team/@a%2fb",
    "GET https://npm.test/team/auth/-/auth-1.0.0.tgz",
    "GET https://npm.test/files/b-1.0.0.tgz",
    "POST https://npm.test/team/-/npm/v1/security/advisories/bulk",
  ])("takes %s under the user's token alone", (line) => {
    const theirs = {
      authorization: "Bearer theirs",
      cookie: "theirs",
      "private-token": "theirs",
      accept: "*/*",
    };
    const { url, headers } = decide(grant, `${line}?private_token=theirs`, theirs);
    expect([url.search, headers]).toEqual(["", { accept: "*/*", authorization: "Bearer mine" }]);
  });

  test.for([
    "PUT https://npm.test/team/a",
    "POST https://npm.test/team/-/v1/login",
    "GET https://npm.test/team/-/npm/v1/tokens",
    "GET https://npm.test/team/auth/scope",
    "GET https://npm.test/team//%61uth/scope",
    "GET https://npm.test/api/users",
    "GET https://go.test/theirs.test/secret/@v/list",
    "GET https://go.test/sumdb/sum.test/lookup/theirs.test/secret@v1.0.0",
    "GET https://go.test/forge.test%2etheirs.test/a/@v/list",
  ])("is refused %s", (line) => expect(() => decide(grant, line)).toThrow("omh blocked"));

  test.for(["forge.test/a/b/@v/list", "vanity.test/a/@latest", "lookup/forge.test/a@v1.0.0", "tile/8/0/1"])(
    "for Go takes %s",
    (path) => expect(decide(grant, `GET https://go.test/${path}`)).toMatchObject({ body: "none" }),
  );
});

test("a host that the harness does without is refused, and not reported as wanted", () => {
  const grant = grantOf({ unneeded: ["tips.test"] });
  const rows = ["tips.test", "docs.test"].map((host) => {
    const { why } = unlisted({ host, port: 443 }, grant.unneeded);
    expect(() => decide(grant, `GET https://${host}/`)).toThrow(expect.objectContaining({ why }));
    return { host, port: 443, verdict: "blocked" as const, why, count: 1, last: "" };
  });
  const session = newSession({ key: "app-00000000", root: "", commonDir: "" }, "s01");
  expect(blockedHosts(session, rows)).toEqual(["docs.test"]);
});
