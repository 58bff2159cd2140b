import { closeSync, openSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import type Docker from "dockerode";
import type { Pack } from "tar-fs";
import { messageOf, OmhError } from "../../core/errors.ts";
import { makeDirectory, readText } from "../../core/files.ts";
import { lastLines } from "../../core/text.ts";
import { inHome } from "../../home/layout.ts";
import type { Engine } from "../engine.ts";
import { remedyFor } from "../errors.ts";
import { loginAt } from "./logins.ts";

const HOUR_MS = 3_600_000;
const SHOWN_LINES = 15;

interface ProgressEvent {
  id?: string;
  /** For BuildKit's status, a message in base 64. */
  aux?: unknown;
  stream?: string;
  status?: string;
  progress?: string;
  error?: string;
  /** From API 1.48 on, `error` may be left out. */
  errorDetail?: { message?: string };
}

/** Follows a build, pull or import, whose failures come inside a reply that began with 200. */
export async function followProgress(
  engine: Engine,
  request: (client: Docker) => Promise<NodeJS.ReadableStream>,
  onText: (text: string) => void,
  readStatus?: (base64: string) => string,
): Promise<void> {
  const input = await engine.ask("make an image", request, HOUR_MS);
  for await (const line of createInterface({ input })) {
    if (!line.trim()) continue;
    const { id, aux, stream, status, progress, error, errorDetail }: ProgressEvent = JSON.parse(line);
    if (error || errorDetail) throw new Error(error || errorDetail?.message);
    const output = id === "moby.buildkit.trace" ? readStatus?.(`${aux}`) : stream;
    onText(stripVTControlCharacters(output ?? (status ? `${status} ${progress ?? ""}\n` : "")));
  }
}

export interface Build {
  tag: string;
  withBuildKit: boolean;
  /** Set when the parent is one of omh's own images. */
  pullsNothing?: true;
  context: Pack;
  options: Docker.ImageBuildOptions;
}

const BUILDKIT = {
  // For the text "2", dockerode would open a session of its own.
  version: 2,
  // The containerd store compresses each layer, which at the usual level takes longer than making it.
  outputs: JSON.stringify([{ Type: "moby", Attrs: { "compression-level": "1" } }]),
};

/** BuildKit would look on Docker Hub for a parent that has just been removed. That registry always asks who is pulling. */
const refusePull = () => Promise.reject(new Error("its parent image was removed meanwhile"));

async function send(engine: Engine, build: Build, onText: (text: string) => void): Promise<void> {
  const request = (more: object) => (client: Docker) =>
    client.buildImage(Readable.from(build.context), {
      t: build.tag,
      forcerm: true,
      ...build.options,
      ...more,
    });
  if (!build.withBuildKit) return followProgress(engine, request({}), onText);
  const { withSession } = await import("./buildkit/session.ts");
  const { statusReader } = await import("./buildkit/status.ts");
  await withSession(engine, build.pullsNothing ? refusePull : loginAt, (session) =>
    followProgress(engine, request({ ...BUILDKIT, session }), onText, statusReader()),
  );
}

/** Keeps the whole log in omh's home, and shows its end on a failure. */
export async function runBuild(engine: Engine, build: Build, step: (text: string) => void): Promise<void> {
  const { tag } = build;
  const log = inHome.logs(`build-${tag.replace(/^omh\/|:.*$/g, "")}.log`);
  makeDirectory(dirname(log));
  const file = openSync(log, "w", 0o600);
  let stage = "";
  try {
    await send(engine, build, (text) => {
      writeSync(file, text);
      const line = lastLines(text, 1)
        .replace(/.*\r(?=.)/, "")
        .trim();
      stage = /^(step \d+\/\d+|\[[^\]]*\d+\/\d+\])/i.exec(line)?.[0] ?? stage;
      if (line && !line.startsWith("--->")) step(line.startsWith(stage) ? line : `${stage}: ${line}`);
    });
  } catch (error) {
    if (error instanceof OmhError) throw error;
    writeSync(file, `${messageOf(error)}\n`);
    const evidence = lastLines((readText(log) ?? "").replaceAll("\r", ""), SHOWN_LINES);
    throw new OmhError("image_failed", `building ${tag} failed`, {
      evidence,
      remedy: `The whole log is ${log}\n${remedyFor(evidence, "Fix the cause, then run the command again.")}`,
    });
  } finally {
    closeSync(file);
  }
}
