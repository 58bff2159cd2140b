import { expect, test } from "vitest";
import { withServerLogin } from "../../src/accounts/logins.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";

test.each([
  ["claude", (mcpOAuth: object) => ({ mcpOAuth })],
  ["opencode", (logins: object) => ({ ...logins })],
])("a new login of %s's keeps the other servers' tokens, and none of its own server's", (harness, file) => {
  const [old, fresh] = [{ accessToken: "a", refreshToken: "r" }, { accessToken: "b" }];
  const joined = withServerLogin(
    loadAdapter(harness),
    file({ docs: old, tracker: old }),
    file({ tracker: fresh }),
  );
  expect(joined).toEqual(file({ docs: old, tracker: fresh }));
});
