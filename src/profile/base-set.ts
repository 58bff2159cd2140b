import * as z from "zod/mini";
import { OmhError } from "../core/errors.ts";
import { CAPABILITIES } from "./capabilities.ts";
import { dataFiles } from "./shipped-data.ts";
import { readToml } from "./source.ts";

const words = () => z.string().check(z.minLength(1));

const manifestSchema = () =>
  z.strictObject({
    version: words(),
    entry: z.array(
      z.strictObject({
        name: words(),
        kind: z.enum(CAPABILITIES),
        feature: z.optional(words()),
        since: words(),
        because: words(),
        remove: words(),
        measured: z._default(
          z.array(z.strictObject({ what: words(), value: words(), how: words(), on: words() })),
          [],
        ),
        instead_of: z._default(z.array(z.strictObject({ name: words(), why: words() })), []),
      }),
    ),
    rejected: z._default(z.array(z.strictObject({ name: words(), because: words() })), []),
  });

/** What omh puts in every sandbox, and why. */
export type BaseSet = z.infer<ReturnType<typeof manifestSchema>> & { path: string };
export type BaseEntry = BaseSet["entry"][number];

const REINSTALL = "To set it aside and put back omh's own: omh init";

/** Only a file named for a month is a manifest, so that a stray file never becomes the base set. */
export function manifestPaths(): string[] {
  const dated = [...dataFiles("base")].filter(([name]) => /^\d{4}\.\d{2}$/.test(name));
  return dated.sort(([one], [other]) => (one < other ? 1 : -1)).map(([, path]) => path);
}

export function readManifest(path: string): BaseSet {
  const document = readToml(path) ?? {};
  if (!Array.isArray(document.entry) || document.entry.length === 0) {
    throw new OmhError("internal_error", `${path} declares no base-set entries`, { remedy: REINSTALL });
  }
  const result = manifestSchema().safeParse(document);
  if (result.success) return { ...result.data, path };
  const faults = result.error.issues.map((issue) =>
    issue.code === "unrecognized_keys"
      ? `unknown key ${[...issue.path, issue.keys[0]].join(".")}`
      : `${issue.path.join(".")} is missing or of the wrong kind`,
  );
  throw new OmhError("internal_error", `no usable base manifest: ${path}: ${faults[0]}`, {
    remedy: REINSTALL,
  });
}

/** The newest manifest. */
export function loadBaseSet(): BaseSet {
  const [newest] = manifestPaths();
  if (newest) return readManifest(newest);
  throw new OmhError("internal_error", "no usable base manifest: omh's package has none", {
    remedy: "Reinstall omh, then run: omh init",
  });
}
