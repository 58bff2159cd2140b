import { expect, test } from "vitest";
import { newRig } from "./rig.ts";

/** What git writes in a clone on a Windows drive. */
const ON_WINDOWS_DRIVE =
  "git config core.ignorecase true; git config core.filemode false; git config core.symlinks false";

test.each([
  ["the agent commits", "git add -A; git commit -qm Rename", "keep"],
  ["omh commits", "", "squash"],
] as const)(
  "a checkout's file system does not hide a change of case, mode or link when %s",
  async (_, then, verb) => {
    const rig = newRig({ "readme.md": "hello\n", run: "true\n" });
    rig.user(ON_WINDOWS_DRIVE);
    await rig.start();
    rig.agent(`mv readme.md README.md; chmod +x run; ln -s run link; ${then}`);
    await rig[verb]();
    expect(
      rig.user(`git ls-tree --format='%(objectmode) %(path)' ${rig.session.branch}`).split("\n"),
    ).toEqual(["100644 README.md", "120000 link", "100755 run"]);
  },
);

test("--dirty reads the checkout's files as the checkout's git does", async () => {
  const rig = newRig({ run: "true\n" });
  rig.user(`ln -s run link; git add link; git commit -qm Link; ${ON_WINDOWS_DRIVE}`);
  // On such a drive every file is executable, and a link is a file that holds its target.
  rig.user("echo false >run; chmod +x run; rm link; printf other >link");
  await rig.start({ dirty: true });
  expect(rig.agent("cat run; readlink link; test -x run || echo plain")).toBe("false\nother\nplain");
});
