import { isOmhError, messageOf } from "../core/errors.ts";
import type { ModelRequest } from "../guest/model/server.ts";
import type { ServerReport } from "../sandbox/protocol/replies.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** One row of `omh doctor`. A failure's detail ends with what to do about it. */
export interface Check {
  name: string;
  status: "pass" | "fail" | "skipped";
  detail: string;
}

export const pass = (name: string, detail: string): Check => ({ name, status: "pass", detail });
export const fail = (name: string, detail: string): Check => ({ name, status: "fail", detail });
export const skip = (name: string, detail: string): Check => ({ name, status: "skipped", detail });
/** Something to know of, with which omh still works. */
export const warn = (name: string, detail: string): Check => pass(name, `warning: ${detail}`);

export function failure(name: string, error: unknown): Check {
  const more = isOmhError(error) ? [error.evidence, error.remedy] : [];
  return fail(name, [messageOf(error), ...more].filter(Boolean).join("\n"));
}

/** A check that throws has failed, and the others still run. */
export async function attempt(
  name: string,
  check: () => Check | Check[] | Promise<Check | Check[]>,
): Promise<Check[]> {
  try {
    return [await check()].flat();
  } catch (error) {
    return [failure(name, error)];
  }
}

/** A throwaway session on the real plan. The promises are already running, so await only what a row needs. */
export interface Examination {
  sandbox: Sandbox;
  /** Everything that the real harness sent to the stand-in model. */
  requests: Promise<ModelRequest[]>;
  /** Each of the profile's MCP servers, started by itself and asked for its tools. */
  servers: Promise<ServerReport[]>;
}
