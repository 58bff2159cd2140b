import { execFile } from "node:child_process";
import { lastLines } from "../../core/text.ts";
import { merged, type Tree, treeWith } from "../../core/tree.ts";
import { type Refresh, RefreshFailed, tokenKeys } from "./refresh.ts";
import { isWord, parseTokens, pick } from "./tokens.ts";

/** How OAuth refuses a token or a client. Any other failure may pass. */
const REFUSALS = [400, 401];

/** With curl, which follows the proxy settings. It is sent once: a second try could spend the token twice. */
function post(url: string, headers: string[], body: string): Promise<{ status: number; reply: Tree }> {
  const options = [["url", url], ["data-raw", body], ...headers.map((header) => ["header", header])];
  const args = ["-q", "-sS", "--max-time", "20", "-w", "%{http_code}", "-K", "-"];
  return new Promise((resolve, reject) => {
    execFile("curl", args, { encoding: "buffer" }, (error, output, complaint) => {
      if (error) return reject(new RefreshFailed(lastLines(`${complaint}`, 1) || "curl did not run", false));
      const reply = parseTokens("reply.json", output.subarray(0, -3)) ?? {};
      resolve({ status: Number(`${output.subarray(-3)}`), reply });
    })
      .stdin?.on("error", () => {})
      .end(options.map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`).join(""));
  });
}

/** The file with new tokens, after a standard OAuth request. */
export async function refreshedByRequest(refresh: Refresh, file: Tree): Promise<Tree> {
  const { url = "", form, authorization } = refresh;
  const fields = {
    grant_type: "refresh_token",
    refresh_token: `${pick(file, tokenKeys(refresh))}`,
    ...refresh.body,
  };
  const headers = [
    `Content-Type: application/${form ? "x-www-form-urlencoded" : "json"}`,
    ...(authorization ? [`Authorization: ${authorization}`] : []),
  ];
  const { status, reply } = await post(
    url,
    headers,
    form ? `${new URLSearchParams(fields)}` : JSON.stringify(fields),
  );
  if (status >= 300 || !reply.access_token) {
    const code = isWord(reply.error) ? ` (${reply.error})` : "";
    throw new RefreshFailed(`${new URL(url).host} answered ${status}${code}`, REFUSALS.includes(status));
  }
  const ends = Date.now() + 1000 * (Number(reply.expires_in) || 3600);
  const values: Tree = {
    ...reply,
    expires_at: ends,
    expires_at_seconds: Math.floor(ends / 1000),
    now: new Date().toISOString(),
  };
  const changes = Object.entries({ ...refresh.save, [refresh.token]: "refresh_token" })
    .filter(([, field]) => values[field])
    .reduce((tree, [path, field]) => merged(tree, treeWith(path, values[field])), {});
  return merged(
    file,
    (refresh.entry ?? []).reduceRight((inner, key) => ({ [key]: inner }), changes),
  );
}
