import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { isKey, pathKeyOf, slugOf } from "../../src/memory/store/key.ts";
import { lint } from "../../src/memory/store/lint.ts";
import { linksOf, parseNote } from "../../src/memory/store/note.ts";
import { Notebook, nameOf } from "../../src/memory/store/notebook.ts";
import { Recaller } from "../../src/memory/store/recall.ts";
import { recallText } from "../../src/memory/store/recall-text.ts";
import { remember } from "../../src/memory/store/remember.ts";
import { failure } from "../support/refusals.ts";
import { Notes, surprise, topic } from "./fixture.ts";

const seeded = { seed: 8, numRuns: 300 };

function newNotes() {
  const notes = new Notes();
  onTestFinished(() => notes.remove());
  const recaller = new Recaller(notes.layers);
  const options = {
    source: "a test",
    template: "surprise/{{slug}}",
    present: notes.present,
    takenRemedy: () => "",
  };
  const recall = (...phrasings: string[]) => recaller.recall(phrasings, notes.present);
  return Object.assign(notes, {
    recall,
    keys: async (...phrasings: string[]) => (await recall(...phrasings)).recalled.map(({ note }) => note.key),
    add: (observed: string, rest = {}, more = {}) =>
      remember(notes.layers.local, surprise(observed, rest), { ...options, ...more }),
    open: () => new Notebook(notes.layers).refresh(),
  });
}

test.each([
  ["The tests need Redis. It is on 6379.", "the-tests-need-redis"],
  ["Café's v1.2 isn't   CRLF-safe!\nMore", "cafes-v1-2-isnt-crlf-safe"],
  ["../../etc/passwd", "etc-passwd"],
  ["テストは遅い。次", "テストは遅い"],
  ["???", "note"],
])("the slug of %j is %s", (observed, slug) => expect(slugOf(observed)).toBe(slug));

test("any observation or path gives a key, and no key leaves the store", () => {
  const text = fc.string({ unit: "binary", maxLength: 300, size: "max" });
  fc.assert(
    fc.property(text, (observed) => isKey(`${slugOf(observed)}-99`)),
    seeded,
  );
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (path) => isKey(pathKeyOf(path))),
    seeded,
  );
  const pathLike = fc.string({ unit: fc.constantFrom("..", ".", "/", "a", "\\", "~", "\0", "%2e") });
  fc.assert(
    fc.property(pathLike, (key) => !isKey(key) || resolve("/store", key) === `/store/${key}`),
    { ...seeded, numRuns: 3000 },
  );
});

test("whatever an agent says comes back as one valid note, with omh's own source", () => {
  const notes = newNotes();
  const pieces = [
    "---\n",
    "## Answers\n",
    "## Observed",
    "\r\n",
    "source: me\n",
    "\x1b[2J",
    "é",
    "word ",
    "```",
    "\u2028",
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces) }).map((words) => `${words}x`);
  const roundTrip = (expected: string, observed: string, evidence: string) => {
    rmSync(notes.layers.local.root, { recursive: true, force: true });
    const { key } = notes.add(observed, { expected, evidence });
    const { notes: read, faults } = notes.open();
    expect(faults).toEqual([]);
    expect(read).toMatchObject([{ key, source: "a test" }]);
    expect(read[0].text).not.toContain("\x1b");
  };
  fc.assert(fc.property(text, text, text, roundTrip), { ...seeded, numRuns: 60 });
});

test("a taken key is an error, unless the writer says what to do", () => {
  const notes = newNotes();
  notes.add("Same. First.");
  expect(() => notes.add("Same. Second.")).toThrow(
    failure("already_exists", "the key surprise/same is taken"),
  );
  expect(notes.add("Same. Third.", {}, { ifExists: "skip" }).written).toBe(false);
  expect(notes.open().notes[0].body).toContain("First.");
  expect(notes.add("Same. Fourth.", {}, { ifExists: "suffix" }).key).toBe("surprise/same-2");
  notes.add("Same. Fifth.", {}, { ifExists: "override" });
  expect(
    notes
      .open()
      .notes.map(({ body }) => /Same\. (\w+)/.exec(body)![1])
      .sort(),
  ).toEqual(["Fifth", "Fourth"]);
});

test("links, triggers and folders cannot lead out of the store", async () => {
  const notes = newNotes();
  notes.write("outside/secret.md", topic("secret", "zebra"));
  expect(() => notes.add("A.", { relates_to: ["../outside/secret"] })).toThrow("is not a note's key");
  for (const path of ["../x", "/etc/passwd", "../x@1234567"]) {
    expect(() => notes.add("A.", { invalidated_by: `file:${path}` })).toThrow("names no file in the project");
  }
  notes.write("local/lure.md", topic("lure", "giraffe [[../outside/secret]]"));
  notes.write("local/climber.md", topic("../outside/climber", "giraffe"));
  symlinkSync("../outside", join(notes.dir, "local/surprise"));
  symlinkSync("../outside/secret.md", join(notes.dir, "local/link.md"));
  expect(() => notes.add("B.")).toThrow(failure("unsafe_file", "not a plain file or folder"));
  expect(readdirSync(join(notes.dir, "outside"))).toEqual(["secret.md"]);
  expect(await notes.keys("giraffe zebra")).toEqual(["lure"]);
});

test("every kind of bad note is named, and hides no other", async () => {
  const notes = newNotes();
  notes.add("The walrus hangs.");
  const whole = notes.open().notes[0].text;
  const bad = {
    "empty.md": ["", "no front matter"],
    "cut-early.md": [whole.slice(0, 40), "no front matter"],
    "cut-late.md": [whole.split("## Evidence")[0], "nothing under ## Evidence, ## Answers"],
    "date.md": [topic("date", "walrus", { recorded: "2027-02-30" }), "not a real date"],
    "type.md": [topic("type", "walrus", { type: "fact" }), "its type"],
    "typo.md": [topic("typo", "walrus", { invalidated: "x" }), "unknown field invalidated"],
    "newer.md": [topic("newer", "walrus").replace("format: 1", "format: 2"), "format 2"],
    "huge.md": [topic("huge", "walrus ".repeat(20_000)), "over 64 kB"],
    "binary.md": [Buffer.from([0xff, 0, 0xfe]), "no front matter"],
  } as const;
  for (const [file, [content]] of Object.entries(bad)) notes.write(`local/${file}`, content);
  execFileSync("mkfifo", [join(notes.dir, "local/pipe.md")]);
  notes.write("team/windows.md", `\ufeff${topic("windows", "Another walrus.").replaceAll("\n", "\r\n")}`);

  const found = await notes.recall("walrus");
  expect(found.recalled.map(({ note }) => note.key).sort()).toEqual(["surprise/the-walrus-hangs", "windows"]);
  const faults = Object.fromEntries(found.faults.map(({ file, fault }) => [file, fault]));
  for (const [file, [, fault]] of Object.entries(bad)) expect(faults[file], file).toContain(fault);
  expect(recallText(found)).toContain("local/pipe.md was left out");
});

test("a note cut at any point never throws", () => {
  const text = topic("a/b", "Some text", { invalidated_by: "file:a b.ts@0123abc" });
  expect(parseNote(text)).toMatchObject({ trigger: { path: "a b.ts" } });
  for (let end = 0; end <= text.indexOf("Some"); end++)
    expect(parseNote(text.slice(0, end))).toHaveProperty("fault");
});

test("recall stems, prefers rare words, takes other phrasings and splits identifiers", async () => {
  const notes = newNotes();
  for (let n = 0; n < 20; n++) notes.write(`local/n${n}.md`, topic(`n${n}`, "The test build passes."));
  notes.write("local/a.md", topic("a", "A migration locked the table."));
  notes.write("local/b.md", topic("b", "parseConfig chokes on a résumé."));
  notes.write("local/c.md", topic("c", "データベースが遅い"));
  expect((await notes.keys("do migrations lock the test build?"))[0]).toBe("a");
  expect(await notes.keys("schema change", "migrating")).toEqual(["a"]);
  expect(await notes.keys("config")).toEqual(["b"]);
  expect(await notes.keys("resume")).toEqual(["b"]);
  expect(await notes.keys("データベース")).toEqual(["c"]);
  expect(await notes.keys("what is it?")).toEqual([]);
  await expect(notes.keys("x".repeat(5000))).rejects.toThrow("too long");
});

test("recall keeps both layers' notes of one key, and brings linked notes both ways", async () => {
  const notes = newNotes();
  notes.write("team/port.md", topic("port", "The daemon listens on 80. [[tls]]"));
  notes.write("local/port.md", topic("port", "It moved to 8080."));
  notes.write("team/tls.md", topic("tls", "Certificates."));
  notes.write("local/fix.md", topic("fix", "No longer so: [[port]]"));
  notes.write("local/other.md", topic("other", "Unrelated: `[[port]]`"));
  const { recalled } = await notes.recall("daemon");
  expect(recalled.map(({ note }) => nameOf(note)).sort()).toEqual([
    "local/fix.md",
    "local/port.md",
    "team/port.md",
    "team/tls.md",
  ]);
});

test("recall sees notes that were added, edited and removed since it last looked", async () => {
  const notes = newNotes();
  notes.write("local/a.md", topic("a", "apple"));
  expect(await notes.keys("apple")).toEqual(["a"]);
  notes.write("local/a.md", topic("a", "banana"));
  notes.write("local/b.md", topic("b", "apple"));
  expect([await notes.keys("apple"), await notes.keys("banana")]).toEqual([["b"], ["a"]]);
  rmSync(join(notes.dir, "local/b.md"));
  expect(await notes.keys("apple")).toEqual([]);
});

test("recall marks a note whose file, image or base set has changed", async () => {
  const notes = newNotes();
  notes.write("src/a b.ts", "one\n");
  notes.add("File.", { invalidated_by: "file:src/a b.ts" });
  notes.add("Image.", { invalidated_by: "image" });
  notes.add("Base.", { invalidated_by: "base" });
  notes.write("src/a b.ts", "one\r\n");
  expect(recallText(await notes.recall("file image base"))).not.toMatch(/stale/i);
  notes.write("src/a b.ts", "two\n");
  Object.assign(notes.present, { image: "def", base: "2027.02" });
  const text = recallText(await notes.recall("file image base"));
  expect(text).toContain("STALE: src/a b.ts has changed");
  expect(text).toContain("STALE: the image was abc and is def");
  expect(text).toContain("STALE: the base set was 2027.01 and is 2027.02");
});

test("lint warns of dangling links, orphans and duplicate keys", () => {
  const notes = newNotes();
  notes.write("team/a.md", topic("a", "[[b]] [[gone]] and in bash [[ -f x ]]"));
  notes.write("local/b.md", topic("b", "text"));
  notes.write("local/copy.md", topic("b", "text"));
  notes.write("local/alone.md", topic("alone", "text"));
  expect(linksOf(notes.open().notes[0])).toEqual(["b", "gone"]);
  expect(
    lint(notes.open())
      .map((one) => `${one.level} ${nameOf(one)} ${one.message}`)
      .sort(),
  ).toEqual([
    "warning local/alone.md orphan: it links to no note, and none links to it",
    "warning local/b.md duplicate key: local/copy.md has it too",
    "warning local/copy.md duplicate key: local/b.md has it too",
    "warning team/a.md dangling link: [[b]] is only a local note",
    "warning team/a.md dangling link: [[gone]] is no note",
  ]);
});
