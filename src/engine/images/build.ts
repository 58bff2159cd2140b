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

const HOUR_MS = 3_600_000;
const SHOWN_LINES = 15;

interface ProgressEvent {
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
): Promise<void> {
  const input = await engine.ask("make an image", request, HOUR_MS);
  for await (const line of createInterface({ input })) {
    if (!line.trim()) continue;
    const { stream, status, progress, error, errorDetail }: ProgressEvent = JSON.parse(line);
    if (error || errorDetail) throw new Error(error || errorDetail?.message);
    onText(stripVTControlCharacters(stream ?? (status ? `${status} ${progress ?? ""}\n` : "")));
  }
}

export interface Build {
  tag: string;
  context: Pack;
  options: Docker.ImageBuildOptions;
}

/** Keeps the whole log in omh's home, and shows its end on a failure. */
export async function runBuild(
  engine: Engine,
  { tag, context, options }: Build,
  step: (text: string) => void,
): Promise<void> {
  const log = inHome.logs(`build-${tag.replace(/^omh\/|:.*$/g, "")}.log`);
  makeDirectory(dirname(log));
  const file = openSync(log, "w", 0o600);
  let stage = "";
  try {
    const request = (client: Docker) =>
      client.buildImage(Readable.from(context), { t: tag, forcerm: true, ...options });
    await followProgress(engine, request, (text) => {
      writeSync(file, text);
      const line = lastLines(text, 1)
        .replace(/.*\r(?=.)/, "")
        .trim();
      stage = /^step \d+\/\d+/i.exec(line)?.[0] ?? stage;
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
