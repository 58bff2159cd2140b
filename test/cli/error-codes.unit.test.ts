import { expect, test } from "vitest";
import { ERROR_CODES } from "../../src/core/error-codes.ts";

const INTRODUCTION = `# Error codes

Under \`--json\`, a command that fails prints this on standard output, as well as its usual message on standard error:

\`\`\`text
{ "error": { "code": "session_not_found", "message": "...", "remedy": "..." } }
\`\`\`

A code keeps its spelling and its meaning in later releases. The message and the remedy may change, and \`remedy\` is null if there is none.
\`evidence\` is there when git, the engine or a check had something to say. A command that has printed its answer, as \`doctor\` has when
a row fails, prints no error after it. A job's own [faults](jobs.md#errors) have codes too.

<!-- Generated from src/core/error-codes.ts. To refresh: npm run test:unit -- error-codes -u -->

| Code | Meaning |
|---|---|
`;

test("docs/errors.md lists the codes", async () => {
  const rows = Object.entries(ERROR_CODES).map(([code, meaning]) => `| \`${code}\` | ${meaning} |\n`);
  await expect(INTRODUCTION + rows.join("")).toMatchFileSnapshot("../../docs/errors.md");
});
