import { arch, release } from "node:os";
import { context } from "../../core/context.ts";
import { readText } from "../../core/files.ts";
import { certificatesIn } from "../../core/pem.ts";
import { plural } from "../../core/text.ts";
import { probeFileSystem } from "../../host/file-system.ts";
import { keychainFile, readKeychain } from "../../host/keychain.ts";
import { runHostProgram } from "../../host/program.ts";
import { omhVersion } from "../../profile/shipped-data.ts";
import { type Check, fail, pass, skip, warn } from "../check.ts";

export function describeMachine(): Record<string, string> {
  const { platform, env } = context();
  const system = `${platform} ${release()}, ${arch()}${env.WSL_DISTRO_NAME ? ", WSL" : ""}`;
  return { omh: omhVersion(), node: process.versions.node, system };
}

const NEEDED = ["sh", "rm", "chmod", "du", "stty"];
/** Linux answers these questions in /proc. */
const NEEDED_WITHOUT_PROC = ["ps", "lsof"];
const OPTIONAL = {
  curl: "a gateway that is killed is not started again",
  "ssh-keygen": "editors cannot connect",
  tar: "jobs cannot go to Kubernetes",
};

export async function programsCheck(): Promise<Check> {
  const needed = [...NEEDED, ...(context().platform === "linux" ? [] : NEEDED_WITHOUT_PROC)];
  const all = [...needed, ...Object.keys(OPTIONAL)];
  const script = 'for name; do command -v "$name" >/dev/null || echo "$name"; done';
  const missing = (await runHostProgram(["/bin/sh", "-c", script, "sh", ...all])).stdout.split("\n");
  const lacking = needed.filter((name) => missing.includes(name));
  if (lacking.length > 0)
    return fail("programs", `not on PATH: ${lacking.join(", ")}\nInstall each of them.`);
  const losses = Object.entries(OPTIONAL).flatMap(([name, loss]) =>
    missing.includes(name) ? `without ${name}, ${loss}` : [],
  );
  return losses.length > 0 ? warn("programs", losses.join("; ")) : pass("programs", all.join(", "));
}

export function fileSystemCheck(folder: string): Check {
  const { keepsModes, makesLinks, ignoresCase } = probeFileSystem(folder);
  if (keepsModes && makesLinks)
    return pass(
      "home",
      `it keeps modes and links, and ${ignoresCase ? "ignores" : "keeps"} the case of names`,
    );
  const loss = keepsModes ? "has no symbolic links" : "keeps no modes, so your keys are not private";
  return fail("home", `its file system ${loss}\nSet OMH_HOME to a folder on the system's own disk.`);
}

export async function keychainCheck(): Promise<Check> {
  if (context().platform !== "darwin") return skip("keychain", "this is not a Mac");
  await readKeychain("now");
  const { length } = certificatesIn(readText(keychainFile()) ?? "");
  return pass("keychain", `${plural(length, "authority", "authorities")} to trust besides the usual ones`);
}

/** The driver is a native library, and its log needs shared memory, which a network's file system may lack. */
export async function sqliteCheck(folder: string): Promise<Check> {
  const { default: Sqlite } = await import("libsql");
  const database = new Sqlite(`${folder}/probe.db`);
  try {
    database.exec("PRAGMA journal_mode = WAL; CREATE TABLE probe (value)");
    const [mode] = database.prepare("PRAGMA journal_mode").pluck().all();
    return mode === "wal"
      ? pass("sqlite", "it loads, and writes to omh's home")
      : fail("sqlite", "it has no write-ahead log here, which jobs need\nSet OMH_HOME to a local folder.");
  } finally {
    database.close();
  }
}
