// token-endpoint URL: prints where a remote MCP server's tokens are refreshed, found as the harnesses find it.
import { discoverOAuthServerInfo, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { expandVariables } from "../../harness/guest/variables.ts";
import type { TokenEndpoint } from "../../sandbox/protocol/replies.ts";
import { proxiedFetch } from "../proxied-fetch.ts";

const server = expandVariables(process.argv[2] ?? "", process.env);
const PATIENCE_MS = 20_000;
setTimeout(() => process.exit(1), PATIENCE_MS);

const { resourceMetadataUrl } = extractWWWAuthenticateParams(await proxiedFetch(server));
const found = await discoverOAuthServerInfo(server, { resourceMetadataUrl, fetchFn: proxiedFetch });
const url = new URL(found.authorizationServerMetadata?.token_endpoint ?? "");
if (url.protocol !== "https:" && url.origin !== new URL(server).origin) process.exit(1);
const endpoint: TokenEndpoint = {
  url: url.href,
  resource: found.resourceMetadata?.resource,
  methods: found.authorizationServerMetadata?.token_endpoint_auth_methods_supported,
};
process.stdout.write(JSON.stringify(endpoint), () => process.exit(0));
