import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { context } from "../../core/context.ts";
import { jsonStore } from "../../core/store.ts";
import { inHome } from "../../home/layout.ts";
import { readNpmrc } from "./npm-config.ts";

/** What npm uses when the user has said nothing. */
export interface NpmDefaults {
  registry?: string | undefined;
  globalconfig?: string | undefined;
}

const store = jsonStore<NpmDefaults>(1);
const cachePath = () => inHome.npmDefaults();
let unsaved: NpmDefaults | undefined;

function askNpm(): NpmDefaults {
  const env = Object.fromEntries(
    Object.entries(context().env).filter(([name]) => !/^npm_config_/i.test(name)),
  );
  const args = ["config", "get", "registry", "globalconfig", "--global", "--userconfig=/dev/null"];
  const quiet = ["--logs-max=0", "--no-update-notifier"];
  const { stdout } = spawnSync("npm", [...args, ...quiet], { cwd: tmpdir(), env, encoding: "utf8" });
  const answer = (key: string) => new RegExp(`^${key}=(.+)$`, "m").exec(stdout ?? "")?.[1];
  const globalconfig = answer("globalconfig");
  // A mirror in that file is read from it at each launch, so that it goes when the user takes it out.
  const overridden = globalconfig && readNpmrc(globalconfig).registry;
  return { globalconfig, registry: overridden ? undefined : answer("registry") };
}

/** npm takes longer to start than a launch does, so it is asked once. */
export function npmDefaults(): NpmDefaults {
  const known = unsaved ?? store.read(cachePath());
  if (known?.registry || (known?.globalconfig && readNpmrc(known.globalconfig).registry)) return known;
  unsaved = askNpm();
  return unsaved;
}

/** Apart from the asking, since a dry run writes nothing. */
export function rememberNpmDefaults(): void {
  if (unsaved?.globalconfig) store.write(cachePath(), unsaved);
  unsaved = undefined;
}
