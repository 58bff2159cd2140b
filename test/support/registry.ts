import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-fs";
import { onTestFinished } from "vitest";

const MANIFEST = "application/vnd.docker.distribution.manifest.v2+json";
const digestOf = (bytes: Buffer) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
const json = (value: object) => Buffer.from(JSON.stringify(value));
const described = (mediaType: string, bytes: Buffer) => ({
  mediaType,
  size: bytes.length,
  digest: digestOf(bytes),
});

/** An image registry that asks for `user:password`. Under any name, it serves one image with the files of `folder`. */
export async function privateRegistry(login: string, folder: string): Promise<string> {
  const archive = await buffer(pack(folder));
  const layer = gzipSync(archive);
  const config = json({
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    os: "linux",
    config: {},
    history: [{ created_by: "a test" }],
    rootfs: { type: "layers", diff_ids: [digestOf(archive)] },
  });
  const manifest = json({
    schemaVersion: 2,
    mediaType: MANIFEST,
    config: described("application/vnd.docker.container.image.v1+json", config),
    layers: [described("application/vnd.docker.image.rootfs.diff.tar.gzip", layer)],
  });
  const server = createServer(({ url = "", headers }, response) => {
    response.setHeader("docker-distribution-api-version", "registry/2.0");
    if (headers.authorization !== `Basic ${btoa(login)}`) {
      response.writeHead(401, {
        "www-authenticate": 'Basic realm="test"',
        "content-type": "application/json",
      });
      return response.end(json({ errors: [{ code: "UNAUTHORIZED", message: "authentication required" }] }));
    }
    if (url === "/v2/") return response.end("{}");
    const body = url.includes("/manifests/")
      ? manifest
      : [config, layer].find((blob) => url.endsWith(digestOf(blob)));
    if (!body) return response.writeHead(404).end();
    const type = body === manifest ? MANIFEST : "application/octet-stream";
    response.writeHead(200, {
      "content-type": type,
      "content-length": body.length,
      "docker-content-digest": digestOf(body),
    });
    return response.end(body);
  });
  // The rig of the platforms names an address that its engines may ask without TLS.
  const [host, port] = (process.env.OMH_TEST_REGISTRY ?? "127.0.0.1:0").split(":");
  await once(server.listen(Number(port), host), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `${host}:${(server.address() as AddressInfo).port}`;
}
