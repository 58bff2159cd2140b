import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  createWriteStream,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
} from "node:fs";
import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { digest } from "../../core/digest.ts";
import { unlessThrown } from "../../core/errors.ts";
import type { ArgsOf, ValueOf } from "../../sandbox/protocol/requests.ts";
import { run } from "./run.ts";

export function placeCopy({ name, destination }: ArgsOf<"placeCopy">): ValueOf<"placeCopy"> {
  const isInto = destination.endsWith("/") || unlessThrown(() => statSync(destination).isDirectory());
  const path = isInto ? `${destination.replace(/\/$/, "")}/${name}` : destination;
  return { path, isTaken: unlessThrown(() => lstatSync(path)) !== undefined };
}

async function requireSuccess(tar: ReturnType<typeof spawn>): Promise<void> {
  const [status] = await once(tar, "close");
  if (status !== 0) throw new Error(`tar ended with status ${status}`);
}

/** The copy appears whole or not at all. */
export async function copyIn({ path, entry }: ArgsOf<"copyIn">): Promise<void> {
  const folder = posix.dirname(path);
  mkdirSync(folder, { recursive: true });
  const draft = mkdtempSync(`${folder}/.omh-cp.`);
  try {
    // Without --absolute-names, tar first makes each link to `../` as a file of mode 0, which Docker Desktop refuses.
    const args = ["-x", "--absolute-names", "--no-same-owner", "-C", draft];
    await requireSuccess(spawn("tar", args, { stdio: "inherit" }));
    renameSync(`${draft}/${entry}`, path);
  } finally {
    run("rm", ["-rf", draft]);
  }
}

export async function copyOut({ path, entry }: ArgsOf<"copyOut">): Promise<undefined> {
  const { dir, base } = posix.parse(realpathSync(path));
  const args = ["-c", "--hard-dereference", "--transform", `s,^[^/]*,${entry},S`, "--no-unquote"];
  const tar = spawn("tar", [...args, "-C", dir, `--add-file=${base}`], {
    stdio: ["ignore", "inherit", "inherit"],
  });
  // The engine would go on reading the archive after omh had stopped.
  process.stdin.on("end", () => tar.kill("SIGKILL")).resume();
  await requireSuccess(tar);
}

export const digestFiles = ({ paths }: ArgsOf<"digestFiles">): ValueOf<"digestFiles"> =>
  paths.map((path) => unlessThrown(() => digest(readFileSync(path))) ?? null);

/** The input also ends when omh is killed, so its length is checked. */
export async function saveFile({ path, bytes }: ArgsOf<"saveFile">): Promise<void> {
  mkdirSync(posix.dirname(path), { recursive: true });
  const file = createWriteStream(path);
  await pipeline(process.stdin, file);
  if (file.bytesWritten !== bytes) throw new Error(`${path} got ${file.bytesWritten} of its ${bytes} bytes`);
}
