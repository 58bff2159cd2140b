import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { loadSettings } from "../../profile/profile.ts";
import type { McpServer, Profile } from "../../profile/types.ts";
import type { Seat } from "../../sandbox/plan/purpose.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { emptyRepo } from "../../session/launch/empty-repo.ts";
import { withSandbox } from "../../session/launch/launch.ts";
import type { LaunchRequest } from "../../session/launch/request.ts";

export interface BareRequest extends Pick<LaunchRequest, "harness" | "account"> {
  purpose: { kind: "login" } | { kind: "account check"; seat?: Seat | undefined };
  /** The checkout that the user is in, if any. Only its way to the network is used. */
  repo: Repo | undefined;
  server?: McpServer;
}

function bare(profile: Profile, { repo, server }: BareRequest): Profile {
  const { allow_hosts, ca_cert, network } = loadSettings(repo);
  const serverHost = server && "url" in server && URL.canParse(server.url) ? [new URL(server.url).host] : [];
  return {
    ...profile,
    mcp: server ? [server] : [],
    settings: {
      ...profile.settings,
      ...{ ca_cert, network: network === "open" ? network : "listed" },
      allow_hosts: [...allow_hosts, ...serverHost],
    },
  };
}

/** A throwaway sandbox that holds the harness, and nothing of the user's or of a project's. */
export async function withBareSandbox<T>(
  request: BareRequest,
  reporter: Reporter,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const { harness, account } = request;
  const purpose = { ...request.purpose, adjust: (profile: Profile) => bare(profile, request) };
  return withSandbox({ repo: await emptyRepo(), harness, account, purpose }, reporter, ({ sandbox }) =>
    work(sandbox),
  );
}
