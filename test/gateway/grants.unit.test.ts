import { expect, test } from "vitest";
import type { Secret } from "../../src/accounts/capture.ts";
import { accountFolder, changeAccount } from "../../src/accounts/store.ts";
import { readGrant, revokeGrant, writeGrant } from "../../src/gateway/grants.ts";
import { newSession } from "../../src/home/sessions.ts";
import { checkout } from "../profile/fixture.ts";
import { grantOf, provider } from "./guest/fixture.ts";

test("a key that is replaced or removed while a launch builds its image is not granted", async () => {
  const session = newSession(checkout().repo, "s01");
  const grant = grantOf({
    harness: "claude",
    account: "work",
    routes: [provider("https://example.test", "old")],
  });
  const granted = async (secret?: Secret) => {
    await changeAccount(accountFolder("claude", "work"), () => secret);
    revokeGrant(session);
    writeGrant(session, { grant, readAt: 0, env: {}, files: {}, caFiles: [] });
    return readGrant(session)?.routes;
  };
  expect(await granted({ key: { variable: "KEY", value: "new" } })).toEqual([
    provider("https://example.test", "new"),
  ]);
  expect(await granted({ key: { variable: "KEY", value: "new" }, baseUrl: "https://other.test" })).toEqual(
    [],
  );
  expect(await granted()).toEqual([]);
});
