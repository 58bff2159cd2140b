import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { codeIn, PAGES, ROOT, textOf } from "./pages.ts";

/** All that omh could print, without the comments around it. */
const SOURCE = ["src", "images", "base-set"]
  .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true }))
  .filter((entry) => entry.isFile())
  .map((entry) => textOf(relative(ROOT, join(entry.parentPath, entry.name))))
  .join("\n")
  .replace(/^\s*(\/\/|\/?\*|#).*/gm, "")
  .replaceAll("\\`", "`");

/** Other programs' words. */
const QUOTED = ["CONNECT tunnel failed, response 403"];

/** What a message fills in: `...`, or a sample such as s01, j7, 8080 or a path. */
const BLANK = /\.\.\.|…|\b(?:sNN|[sj]?\d+|[NX])\b|[\w/-]*\w[./]\w[\w./-]*/;

function messagesIn(page: string): string[] {
  const rows = [...textOf(page).matchAll(/^\| *Message.*\n.*\n((?:\|.*\n)+)/gm)].flatMap(([, table]) =>
    table.trim().split("\n"),
  );
  return rows.flatMap((row) => codeIn(row.split("|")[1]).map(({ value }) => value));
}

const EXPLAINING = PAGES.filter((page) => messagesIn(page).length > 0);

test("the tables of messages are found", () => expect(EXPLAINING).toContain("docs/troubleshooting.md"));

test.for(EXPLAINING)("omh prints the messages that %s explains", (page) => {
  const isPrinted = (message: string) =>
    QUOTED.includes(message) || message.split(BLANK).every((words) => SOURCE.includes(words.trim()));
  expect(messagesIn(page).filter((message) => !isPrinted(message))).toEqual([]);
});
