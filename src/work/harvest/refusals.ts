import { OmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { shellQuote } from "../../core/text.ts";
import { listed, rawOf, textOf } from "../../git/raw.ts";
import type { Hit } from "../../secrets/scan.ts";
import type { Secrets } from "../../secrets/secrets.ts";
import { inSandbox, takeFilesInstead } from "../../workspace/sandbox-repo/refs.ts";

export const pathList = (secrets: Secrets, paths: readonly string[]): string => secrets.redact(listed(paths));

export function nestedRepositories(session: Session, secrets: Secrets, paths: string[]): OmhError {
  const [first = ""] = paths.map(secrets.show);
  return new OmhError(
    "cannot_land",
    `${session.id} has a git repository inside its worktree, whose files would not land`,
    {
      evidence: pathList(secrets, paths),
      remedy: [
        `Make its files ordinary ones: ${inSandbox(session, `rm -rf -- ${shellQuote(`${first}/.git`)}`)}`,
        `Or move it away, or list it in .gitignore. If it was committed, then ${takeFilesInstead(session)}`,
      ].join("\n"),
    },
  );
}

function secretsRefusal(secrets: Secrets, hits: Hit[], message: string, wayOut: string): OmhError {
  const place = ({ where, path = "" }: Hit) =>
    ({ message: "its message", name: `the name of ${textOf(path)}`, content: textOf(path) })[where];
  const findings = new Set(
    hits.map((hit) =>
      secrets.redact(`${hit.label}: ${place(hit)} ${hit.clearedBy ? "holds" : "is"} ${hit.what}`),
    ),
  );
  const key = hits.find(({ clearedBy }) => clearedBy && secrets.redact(clearedBy) === clearedBy)?.clearedBy;
  const clear = `omh repo set scan_ignore ${[...secrets.cleared, key ?? ""].map(shellQuote).join(" ")}`;
  return new OmhError("secret_found", message, {
    evidence: listed([...findings].map(rawOf), 20),
    remedy: key ? `${wayOut}\nIf ${key} is no secret: ${clear}` : wayOut,
  });
}

export function secretsFound({ id }: Session, secrets: Secrets, hits: Hit[], isHistory: boolean): OmhError {
  const wayOut = isHistory
    ? `Take it out of the files, then land them without this history: omh ${id} commit -m <message>\nOr have the agent rewrite those commits.`
    : `Take it out (omh ${id} shell), then run the command again.`;
  return secretsRefusal(
    secrets,
    hits,
    "this work holds a secret that omh carried in, so none of it has entered your repository",
    wayOut,
  );
}

export function secretsInPush({ branch }: Session, secrets: Secrets, hits: Hit[]): OmhError {
  const wayOut = `Take those commits off ${branch}, or rewrite them, with your own git. Then run the command again.`;
  return secretsRefusal(
    secrets,
    hits,
    `${branch} holds a secret that omh carried in, so nothing was pushed`,
    wayOut,
  );
}
