import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { maskRequest } from "../../src/gateway/guest/masking.ts";
import { unmask, withNames } from "../../src/secrets/masking/marks.ts";
import type { Value } from "../../src/secrets/masking/record.ts";
import { grantOf } from "../gateway/guest/fixture.ts";

const KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c";

function masked(masks: Record<string, string>, request: unknown) {
  const grant = grantOf({ masks: Object.entries(masks).map(([name, text]) => ({ name, text })) });
  const written = typeof request === "string" ? request : JSON.stringify(request);
  const { body, names } = maskRequest(grant, Buffer.from(written));
  return { request: JSON.parse(`${body}`), names };
}

describe("a model request", () => {
  test("has a mark for each credential, whatever its characters and its neighbours, and is otherwise the same", () => {
    const letter = fc.constantFrom(..."abnu01\\\"'/&<\n é😀");
    const text = fc.string({ unit: letter, maxLength: 8 });
    const property = fc.property(text, text, text, (before, middle, after) => {
      const secret = `q7Zp${middle}2xWk`;
      const said = (value: string) => ({
        messages: [{ role: "user", content: `${before}${value}${after}` }],
        n: 1,
      });
      expect(masked({ PW: secret }, said(secret))).toEqual({ request: said("[secret:PW]"), names: ["PW"] });
      // OpenAI's tool calls and results are JSON inside a string.
      const nested = (value: string) => ({ output: JSON.stringify(said(value)) });
      expect(masked({ PW: secret }, nested(secret)).request).toEqual(nested("[secret:PW]"));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("stays valid where a credential begins inside an escape", () => {
    const request = { text: "\nab12cd \u0001ab12cd" };
    expect(masked({ A: "nab12cd", B: "01ab12cd" }, request)).toEqual({ request, names: [] });
  });

  test("is masked as other languages write JSON, and where the value is encoded", () => {
    const masks = { PW: "p/ä&ss word1" };
    for (const written of [
      "p/\\u00e4&ss word1",
      "p/ä\\u0026ss word1",
      "p\\/ä&ss word1",
      "p%2F%C3%A4%26ss%20word1",
    ])
      expect(masked(masks, `{ "text" : "${written}" }`).request).toEqual({ text: "[secret:PW]" });
    expect(masked({ KEY }, [`${Buffer.from(KEY, "utf16le")}`]).request).toEqual(["[secret:KEY]\0"]);
    expect(masked({ KEY }, { text: btoa(`a:${KEY}`) }).request.text).toMatch(/^YTp\[secret:KEY\]$/);
  });

  test("has one mark for a whole list, and another for an item alone", () => {
    const masks = { KEYS: "alphaKey11,bravoKey22", "KEYS~2": "alphaKey11", "KEYS~3": "bravoKey22" };
    expect(masked(masks, { text: "alphaKey11,bravoKey22 bravoKey22" })).toEqual({
      request: { text: "[secret:KEYS] [secret:KEYS~3]" },
      names: ["KEYS"],
    });
  });

  test("keeps its protocol, and longer words, when a password is a word or a number", () => {
    const request = (word: string, number: string) => ({
      max_tokens: 128000,
      tools: [{ type: "function", function: { name: "run" } }],
      text: `${word}\n${word}, functional, ${number}, 1280001`,
    });
    expect(masked({ PW: "function", PIN: "128000" }, request("function", "128000")).request).toEqual(
      request("[secret:PW]", "[secret:PIN]"),
    );
  });

  test("keeps signed thinking as it is, and an attachment valid", () => {
    const thinking = { type: "thinking", thinking: `perhaps ${KEY}` };
    const data = btoa(`${" ".repeat(300)}${KEY}`);
    const { request } = masked({ KEY, SHORT: "ICAgIC" }, [thinking, { data }]);
    expect(request[0]).toEqual(thinking);
    expect(atob(request[1].data)).toMatch(/^ {300}\0{27}[^c]$/);
  });
});

describe("marks", () => {
  const value = (text: string, key?: string, source = ".env"): Value => ({
    text,
    key,
    source,
    kind: "file",
    isCredential: true,
  });

  test("keep their names when values are added, and no two values share one", () => {
    const first = withNames(
      [],
      [value("first-1", "KEY"), value("first-1", "OTHER"), value("line-1", undefined, "a/my key.pem")],
    );
    expect(withNames(first, [value("second-2", "KEY"), value("npm-3", "//r.test/:_authToken")])).toEqual([
      { text: "first-1", name: "KEY" },
      { text: "line-1", name: "my_key.pem" },
      { text: "second-2", name: "KEY~2" },
      { text: "npm-3", name: "_authToken" },
    ]);
  });

  test("are not named for a key that is a credential", () => {
    const masks = withNames([], [value("second-2", "first-1"), value("first-1")]);
    expect(masks.map(({ name }) => name)).toEqual([".env", ".env~2"]);
  });

  test("are undone in a file, whose other bytes and unknown marks stay", () => {
    const file = (text: string) => Buffer.concat([Buffer.from([0xff]), Buffer.from(text)]);
    expect(unmask(file("A=[secret:A]\r\nB=[secret:B]"), [{ name: "A", text: "pä$&ss" }])).toEqual(
      file("A=pä$&ss\r\nB=[secret:B]"),
    );
  });
});
