/** What `omh doctor` asks of its throwaway sandbox. A probe says what it proved, or fails saying why. */
import {
  accessSync,
  appendFileSync,
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmdirSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { unlessThrown } from "../../core/errors.ts";
import { removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { ArgsOf } from "../../sandbox/protocol/requests.ts";
import { run } from "./run.ts";

const SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

/** A harness saves a token by renaming a new file over it. This does so with the same bytes. */
function probeTokenFile(path: string): string {
  const draft = `${path}.omh-probe`;
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path)) {
    writeFileSync(draft, "");
    renameSync(draft, `${draft}.2`);
    removeFile(`${draft}.2`);
    return `${path} can be saved by rename`;
  }
  copyFileSync(path, draft);
  try {
    renameSync(draft, path);
  } catch (cause) {
    removeFile(draft);
    throw new Error(
      `${path} cannot be renamed over, so a login saved there would be lost. Mount its folder instead.`,
      {
        cause,
      },
    );
  }
  return `${path} survives a save by rename`;
}

export const probeTokenFiles = ({ paths }: ArgsOf<"probeTokenFiles">): string =>
  paths.map(probeTokenFile).join("\n");

/** With the git that the agent would get. */
export function probeGit(): string {
  const branch = run("git", ["symbolic-ref", "--short", "HEAD"]).trim();
  run("git", ["commit-tree", "-m", "probe", "HEAD^{tree}", "--no-gpg-sign"]);
  return `can commit on ${branch}`;
}

export function probeCertificate({ pem }: ArgsOf<"probeCertificate">): string {
  const nodesBundle = process.env.NODE_EXTRA_CA_CERTS;
  if (!nodesBundle) throw new Error("NODE_EXTRA_CA_CERTS is not set");
  for (const bundle of [SYSTEM_BUNDLE, nodesBundle]) {
    const lines = new Set(readFileSync(bundle, "utf8").split(/\r?\n/));
    if (!pem.split(/\r?\n/).every((line) => !line || lines.has(line)))
      throw new Error(`${bundle} lacks your ca_cert`);
  }
  return "trusted by the system and by Node";
}

export function probeMemory({ folder }: ArgsOf<"probeMemory">): string {
  rmdirSync(mkdtempSync(`${folder}/.doctor.`));
  const params = { name: "recall", arguments: { question: "doctor" } };
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`;
  const answer = run(`${GUEST.bin}/on-demand`, ["memory"], { input });
  const { result } = JSON.parse(answer);
  if (!result?.content || result.isError) throw new Error(`recall answered ${answer}`);
  return "recall answers and the local layer is writable";
}

const isFile = (path: string) => unlessThrown(() => statSync(path).isFile());
const isWritable = (path: string) => unlessThrown(() => accessSync(path, constants.W_OK) ?? true);

/** A project that has none of the files is given all of them. */
export function markProjectRules({ words }: ArgsOf<"markProjectRules">): string[] {
  const all = Object.keys(words);
  const present = all.filter(isFile);
  if (present.length === 0) for (const file of all) removeFile(file);
  // One that an adapter mounts over is no longer the project's.
  const files = present.length === 0 ? all : present.filter(isWritable);
  for (const file of files) appendFileSync(file, `\n\n${words[file]}\n`);
  return files;
}

/** The table's first line is its heading. */
export const countRoutes = (): number =>
  readFileSync("/proc/net/route", "utf8").trim().split("\n").length - 1;
