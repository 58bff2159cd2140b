import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { withLock } from "../../src/home/lock.ts";

export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

/** One test file at a time, because `apt-get update` fails at once beside another. */
export async function installFromDebian(...packages: string[]): Promise<void> {
  const apt = "apt-get -o DPkg::Lock::Timeout=300";
  const script = `${apt} update; DEBIAN_FRONTEND=noninteractive ${apt} install -y --no-install-recommends "$@"`;
  const [command, ...args] = [...(process.getuid?.() === 0 ? [] : ["sudo", "-n"]), "sh", "-c", script, "sh"];
  const install = () => promisify(execFile)(command, [...args, ...packages], { maxBuffer: 1 << 26 });
  await withLock("apt", install, { directory: join(tmpdir(), `omh-locks-${process.getuid?.()}`) }).catch(
    (cause) => {
      throw new Error(`This test needs ${packages[0]}, and could not install Debian's.`, { cause });
    },
  );
}
