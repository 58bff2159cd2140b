// Stands in for macOS's `security`. In the folder STAND_IN_STATE, `keychain` holds certificates, `trusted` those
// of them that the Mac trusts, and `absent` makes the keychains unreadable.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const [program, verb, ...args] = process.argv.slice(2);
const folder = process.env.STAND_IN_STATE;
const read = (name) => readFileSync(join(folder, name), "utf8");
appendFileSync(join(folder, "calls"), `${program} ${verb}\n`);

function fail(code, message) {
  console.error(message);
  process.exit(code);
}

if (existsSync(join(folder, "absent"))) fail(50, "security: The specified keychain could not be found.");
if (verb === "find-certificate" && args.includes("-a") && args.includes("-p")) {
  process.stdout.write(read("keychain"));
} else if (verb === "verify-cert") {
  const certificate = readFileSync(args[args.indexOf("-c") + 1], "utf8").trim();
  // Without -l, an authority's certificate is refused as the leaf.
  if (!args.includes("-l") || !read("trusted").includes(certificate))
    fail(1, "Cert Verify Result: CSSMERR_TP_NOT_TRUSTED");
  console.log("...certificate verification successful.");
} else {
  fail(2, `security: unknown command "${verb}"`);
}
