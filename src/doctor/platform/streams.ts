import { randomBytes } from "node:crypto";
import { attachProgram } from "../../sandbox/attach.ts";
import { readLine } from "../../sandbox/connection.ts";
import { runInSandbox } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Check, fail, pass } from "../check.ts";

const STATUS = 7;
const SIZE = { rows: 31, columns: 97 };

/** A proxy in front of an engine may close both directions when omh closes one. */
export async function streamsCheck(sandbox: Sandbox): Promise<Check> {
  const input = randomBytes(1 << 19).toString("hex");
  const script = `cat; sleep 0.2; echo apart >&2; exit ${STATUS}`;
  const { code, stdout, stderr } = await runInSandbox(sandbox, ["sh", "-c", script], { input });
  const faults = [
    ...(stdout === input ? [] : [`${stdout.length} of ${input.length} bytes came back, or they had changed`]),
    ...(stderr.trim() === "apart" ? [] : ["what was written after the end of its input was lost"]),
    ...(code === STATUS ? [] : [`status ${STATUS} arrived as ${code}`]),
  ];
  return faults.length > 0
    ? fail(
        "streams",
        `${faults.join("; ")}\nIf a proxy is in front of the engine, use the engine's own socket.`,
      )
    : pass("streams", "a megabyte, the end of the input, both outputs and the exit status pass through");
}

export async function terminalCheck(sandbox: Sandbox): Promise<Check> {
  const program = { name: "probe", command: ["sh", "-c", 'stty size; read -r status; exit "$status"'] };
  const first = await attachProgram(sandbox, program, () => SIZE);
  const line = async () => (await readLine(first.output)).trim();
  const size = (await line()) || (await line());
  first.detach();
  if (size !== `${SIZE.rows} ${SIZE.columns}`)
    return fail("terminal", `a program was to print its terminal's size, and printed: ${size}`);
  const second = await attachProgram(sandbox, program, () => SIZE);
  second.output.resume();
  second.type(Buffer.from(`${STATUS}\r`));
  const status = await second.exitCode();
  if (!second.rejoined)
    return fail("terminal", "a program could not be rejoined after its terminal had closed");
  return status === STATUS
    ? pass("terminal", "a program has its size, outlives its terminal, is rejoined, and takes keys")
    : fail("terminal", `status ${STATUS} arrived as ${status}`);
}
