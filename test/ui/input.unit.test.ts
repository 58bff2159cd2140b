import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { imagesIn, pathOf } from "../../src/access/pasted-images.ts";
import { inputFilter } from "../../src/ui/terminal/input.ts";

const pasted = (text: string) => `\x1b[200~${text}\x1b[201~`;

function filtered(chunks: string[], detachKey?: string) {
  const typed: string[] = [];
  const filter = inputFilter({
    detachKeys: [detachKey],
    type: (keys) => typed.push(`${keys}`),
    detach: () => typed.push("detached"),
    deliver: async () => "/inside.png",
  });
  for (const chunk of chunks) filter(Buffer.from(chunk));
  return typed;
}

test.for(["\x1d", "\x1b[93;5u", "\x1b[93;133:1u", "\x1b[27;5;93~"])("%j is Ctrl-]", (keys) => {
  expect(filtered([keys], "]")).toEqual(["detached"]);
  expect(filtered([`\x1b[?1;2c${keys}`], "]")).toEqual(["detached"]);
  expect(filtered([keys])).toEqual([keys]);
  expect(filtered([pasted(keys)], "]")).toEqual([pasted(keys)]);
});

test("keys wait behind an image, and at no other time", async () => {
  const typed = filtered(["a", pasted("/home/a.png"), "\r", "'/home/b c.JPG' "]);
  expect(typed).toEqual(["a"]);
  await expect.poll(() => typed).toEqual(["a", pasted("/inside.png"), "\r", "/inside.png"]);
});

test.for([
  [["\x1b]l/home/a.png\x1b\\"]],
  [["\x1b]l", "/home/a.png", "\x1b\\"]],
  [["\x1b[200~a long log ", "/home/a.png", "\x1b[201~"]],
  [[pasted("look at /home/a.png")]],
])("%j is not a dropped image", ([chunks]) => {
  expect(filtered(chunks)).toEqual(chunks);
});

test("only a paste that names nothing but images is copied, however the terminal spells them", async () => {
  const folder = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [image, secret] = [join(folder, "é shot.png"), join(folder, "secret.png")];
  writeFileSync(image, Buffer.from("ffd8ffe0", "hex"));
  writeFileSync(secret, "not an image");
  const count = async (paste: string) => (await imagesIn(paste)).length;
  for (const paste of [image, `'${image}' `, image.replace(" ", "\\ "), `${pathToFileURL(image)}\r\n`])
    expect(await count(paste)).toBe(1);
  expect(await count(`"${image}" '${image}'`)).toBe(2);
  for (const paste of [secret, `'${image}' ${secret}`, `${folder}/none.png`, folder])
    expect(await count(paste)).toBe(0);
  expect(pathOf('"C:\\Users\\Ada L\\a.png"')).toBe("/mnt/c/Users/Ada L/a.png");
});
