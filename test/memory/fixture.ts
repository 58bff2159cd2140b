import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { shipped } from "../../src/core/paths.ts";
import { renderNote } from "../../src/memory/store/note.ts";
import { layersIn } from "../../src/memory/store/places.ts";

export function surprise(observed: string, rest = {}) {
  return { expected: "It works.", observed, evidence: "See the log.", answers: ["what happened?"], ...rest };
}

export function topic(key: string, body: string, rest = {}): string {
  return renderNote({ key, type: "topic", source: "a test", recorded: "2027-01-01", ...rest }, body);
}

/** A folder laid out as a sandbox's /omh/notes is. */
export class Notes {
  readonly dir = mkdtempSync(join(tmpdir(), "omh-notes-"));
  readonly layers = layersIn(this.dir);
  readonly present = { project: this.dir, base: "2027.01", image: "abc" };

  write(path: string, content: string | Buffer): void {
    mkdirSync(dirname(join(this.dir, path)), { recursive: true });
    writeFileSync(join(this.dir, path), content);
  }

  /** The built server, started as a harness starts it, and a real client. */
  async serve() {
    const client = new Client({ name: "test", version: "1" });
    const command = shipped("dist", "guest", "on-demand");
    const transport = new StdioClientTransport({ command, args: ["memory"], env: { OMH_NOTES: this.dir } });
    await client.connect(transport);
    const call = async (name: string, input: object) => {
      const { content, isError } = await client.callTool({ name, arguments: { ...input } });
      return { text: (content as any)[0].text as string, isError };
    };
    return { client, call, pid: transport.pid! };
  }

  remove(): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
