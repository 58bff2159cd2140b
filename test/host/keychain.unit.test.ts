import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fetch } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { withContext } from "../../src/core/context.ts";
import type { Engine } from "../../src/engine/engine.ts";
import { buildEnvironment } from "../../src/engine/images/build-environment.ts";
import { ensureTrust, refreshTrust } from "../../src/gateway/authority.ts";
import { authorityCertificate, newKey, serverIdentity } from "../../src/gateway/guest/certificates.ts";
import { ROOTS_FILE } from "../../src/gateway/guest/grant.ts";
import { dispatcherFor } from "../../src/github/dispatcher.ts";
import { hostCertificates } from "../../src/host/certificates.ts";
import { readKeychain } from "../../src/host/keychain.ts";
import { inGatewayHome } from "../../src/sandbox/plan/network.ts";
import { standInPrograms } from "../support/host-programs.ts";

const repo = { root: "/app", commonDir: "/app/.git", key: "app" };

/** A keychain with a company's authority, one that is not trusted, and a certificate that is no authority. */
async function companyMac(platform: NodeJS.Platform = "darwin") {
  const home = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const key = newKey();
  const [company, stranger] = await Promise.all([key, newKey()].map(authorityCertificate));
  const server = await serverIdentity(key, ["127.0.0.1"]);
  const security = standInPrograms(join(home, "bin"));
  security.set("keychain", company + stranger + server.cert);
  security.set("trusted", company + server.cert);
  const env = { PATH: security.PATH, HOME: home, OMH_HOME: home };
  const as = <T>(work: () => T) => withContext({ cwd: home, env, platform }, work);
  const waitAnHour = () => utimesSync(join(home, "cache/keychain-tried"), 1, 1);
  return { as, security, company, stranger, server, waitAnHour };
}

test("a build trusts the authorities that the Mac does, and nothing else in its keychains", async () => {
  const { as, company, stranger, server } = await companyMac();
  const { certificates } = await as(() => buildEnvironment({ facts: {} } as Engine, undefined));
  expect([company, stranger, server.cert].map((pem) => certificates.includes(pem))).toEqual([
    true,
    false,
    false,
  ]);
});

test("a launch does not wait for the Keychain again, and its gateway follows a change", async () => {
  const { as, security, company, stranger, waitAnHour } = await companyMac();
  const roots = () => as(() => readFileSync(inGatewayHome(repo, "grants", ROOTS_FILE), "utf8"));
  await as(() => ensureTrust(repo, []));
  expect(roots()).toContain(company);
  const asked = security.calls();
  await as(() => refreshTrust(repo, []));
  waitAnHour();
  await as(() => ensureTrust(repo, []));
  expect(security.calls()).toEqual(asked);

  security.set("trusted", stranger);
  await as(() => refreshTrust(repo, []));
  expect([company, stranger].map((pem) => roots().includes(pem))).toEqual([false, true]);
});

test("a Keychain that cannot be read takes no trust away", async () => {
  const { as, security, company } = await companyMac();
  await as(() => readKeychain("now"));
  security.set("absent");
  await expect(as(() => readKeychain("now"))).rejects.toThrow("cannot be read");
  expect(as(hostCertificates)).toContain(company);
});

test.each([
  ["darwin", 200],
  ["linux", "UNABLE_TO_VERIFY_LEAF_SIGNATURE"],
] as const)("on %s, omh's own request to a company's server gets %s", async (platform, outcome) => {
  const { as, server } = await companyMac(platform);
  const listener = createServer(server, (_request, response) => response.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void listener.close().closeAllConnections());
  await once(listener, "listening");
  const api = new URL(`https://127.0.0.1:${(listener.address() as AddressInfo).port}`);
  const answer = fetch(api, { dispatcher: await as(dispatcherFor(api)) });
  expect(
    await answer.then(
      ({ status }) => status,
      ({ cause }) => cause.code,
    ),
  ).toBe(outcome);
});
