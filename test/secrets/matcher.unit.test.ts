import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { rawOf } from "../../src/git/raw.ts";
import { Matcher } from "../../src/secrets/matcher.ts";
import { nothingCarried } from "../../src/secrets/record.ts";
import { Secrets } from "../../src/secrets/secrets.ts";

describe("an encoded secret", () => {
  const base64 = (bytes: Buffer) => bytes.toString("base64");
  const wrapped = (text: string, between: string) => text.replace(/.{10}/g, `$&${between}`);
  const units = (text: string) =>
    text.replace(/[^a-z]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const encodings: Record<string, (bytes: Buffer) => string | Buffer> = {
    base64,
    base64url: (bytes) => bytes.toString("base64url"),
    "base64 in indented lines": (bytes) => wrapped(base64(bytes), "\r\n    "),
    "base64 lines in JSON": (bytes) => JSON.stringify(wrapped(base64(bytes), "\n")).replaceAll("/", "\\/"),
    "base64 in a URL": (bytes) => encodeURIComponent(base64(bytes)),
    "hex in lines": (bytes) => wrapped(bytes.toString("hex"), "\n"),
    HEX: (bytes) => bytes.toString("hex").toUpperCase(),
    "a URL": (bytes) => encodeURIComponent(`${bytes}`),
    "a form": (bytes) => `${new URLSearchParams({ q: `${bytes}` })}`,
    "percent signs throughout": (bytes) => bytes.toString("hex").replace(/../g, "%$&"),
    JSON: (bytes) => JSON.stringify(`${bytes}`),
    "JSON in ASCII": (bytes) => units(`${bytes}`),
  };
  const letter = fc.constantFrom(..."abnux41DF%\\\"'/+&=?~ é日😀");
  const text = (minLength: number, maxLength: number) => fc.string({ unit: letter, minLength, maxLength });

  test.each(Object.keys(encodings))("is found in %s, wherever it starts", (name) => {
    const property = fc.property(
      text(0, 5),
      text(0, 12),
      text(0, 5),
      fc.nat(),
      (before, rest, after, cut) => {
        const secret = `q7Zp2x${rest}Wk`;
        const bytes = Buffer.from(encodings[name](Buffer.from(before + secret + after)));
        const found = new Set();
        const feed = new Matcher([rawOf(secret), "never there"]).streaming((each) => found.add(each));
        feed(bytes.subarray(0, cut % bytes.length));
        feed(bytes.subarray(cut % bytes.length));
        expect([...found]).toEqual([rawOf(secret)]);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("is masked, and other text is left as it is", () => {
    const bytes = Buffer.from("PASSWORD=p@ss&word!\nNAME=My Cool App");
    const { redact } = new Secrets([{ name: ".env", kind: "file", bytes }], [], nothingCarried());
    expect(redact("a%20b?p=p%40ss%26word%21&x <p>p@ss&amp;word!</p>")).toBe(
      "a%20b?p=[secret]&x <p>[secret]</p>",
    );
    expect(redact(`Basic ${btoa("ada:p@ss&word!")}`)).toBe("Basic YWRhOn[secret]E=");
    expect(redact(Buffer.from("p@ss&word!", "utf16le").toString())).toBe("[secret]\0");
    expect(redact("class MyCoolApp, my-cool-app, 100%")).toBe("class MyCoolApp, my-cool-app, 100%");
  });
});

test("a needle is found wherever the chunks of a stream end", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 });
  const property = fc.property(
    fc.uint8Array({ minLength: 4, maxLength: 64 }),
    fc.nat(200),
    sizes,
    (needle, offset, cuts) => {
      const raw = Buffer.from(needle).toString("latin1");
      const bytes = Buffer.concat([Buffer.alloc(offset, "x"), needle, Buffer.alloc(50, "y")]);
      const found = new Set();
      const feed = new Matcher([raw, "never there"]).streaming((each) => found.add(each));
      for (let at = 0, turn = 0; at < bytes.length; at += cuts[turn++ % cuts.length])
        feed(bytes.subarray(at, at + cuts[turn % cuts.length]));
      expect([...found]).toEqual([raw]);
    },
  );
  fc.assert(property, { seed: 1 });
});
