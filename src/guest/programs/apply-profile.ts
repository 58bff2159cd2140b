import { readFileSync } from "node:fs";
import { isOmhError, messageOf } from "../../core/errors.ts";
import { applyManifest } from "../../harness/guest/home.ts";

const warn = (text: string) => void process.stderr.write(`omh: ${text}\n`);

try {
  const manifest = JSON.parse(readFileSync("/omh/profile/manifest.json", "utf8"));
  await applyManifest(manifest, { home: "/home/agent", work: "/work", env: process.env, warn });
} catch (error) {
  warn(`cannot put your profile into the sandbox's home: ${messageOf(error)}`);
  warn(
    (isOmhError(error) && error.remedy) ||
      "Repair that path in `omh shell`, or start afresh with `omh --new`.",
  );
  process.exitCode = 1;
}
