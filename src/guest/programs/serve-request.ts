// serve-request NAME ARGUMENTS: serves one request of src/sandbox/protocol/requests.ts, and prints its reply as JSON.
// A sandbox of another release is sent this whole bundle as one argument, so it must import no library.
import { messageOf } from "../../core/errors.ts";
import type { ArgsOf, ServedName, ValueOf } from "../../sandbox/protocol/requests.ts";
import { findActivity } from "../requests/activity.ts";
import { copyForChecks } from "../requests/check-copy.ts";
import { copyIn, copyOut, digestFiles, placeCopy, saveFile } from "../requests/files.ts";
import * as probes from "../requests/probes.ts";
import { replaceFiles } from "../requests/replace-files.ts";
import { restoreSnapshot } from "../requests/restore-snapshot.ts";
import { watchLogin } from "../requests/watch-login.ts";

const HANDLERS: { [Name in ServedName]: (args: ArgsOf<Name>) => ValueOf<Name> | Promise<ValueOf<Name>> } = {
  findActivity,
  copyForChecks,
  restoreSnapshot,
  placeCopy,
  copyIn,
  copyOut,
  digestFiles,
  saveFile,
  watchLogin,
  replaceFiles,
  ...probes,
};

const [name, args = ""] = process.argv.slice(-2);
// Its input may still be open, which would keep it running.
try {
  const reply = await HANDLERS[name as ServedName](JSON.parse(args) as never);
  process.stdout.write(JSON.stringify(reply) ?? "", () => process.exit(0));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
}
