/** The MCP server for notes that outlive a session. */
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { GUEST } from "../../core/paths.ts";
import { factsStore } from "../../memory/store/facts.ts";
import { listFiles } from "../../memory/store/files.ts";
import { DEFAULT_TEMPLATES } from "../../memory/store/key.ts";
import { FACTS_FILE, GUEST_FACTS, GUEST_NOTES, layersIn } from "../../memory/store/places.ts";
import { Recaller } from "../../memory/store/recall.ts";
import { recallText } from "../../memory/store/recall-text.ts";
import { remember } from "../../memory/store/remember.ts";
import { givenMasks } from "../../secrets/masking/given.ts";
import { markFor } from "../../secrets/masking/marks.ts";
import { Masker } from "../../secrets/masking/masker.ts";
import { serveOnDemand, textTool } from "../mcp/on-demand.ts";

const { OMH_NOTES } = process.env;
const layers = layersIn(OMH_NOTES ?? GUEST_NOTES);
const recaller = new Recaller(layers);

function circumstances() {
  const facts = factsStore.read(join(OMH_NOTES ?? GUEST_FACTS, FACTS_FILE));
  const present = { project: GUEST.work, base: facts?.base, image: facts?.image };
  return { present, template: facts?.surprise ?? DEFAULT_TEMPLATES.surprise };
}

const texts = z.array(z.string());

const question = z.object({ question: z.string(), also_phrased_as: texts.optional() });

const surprise = z.object({
  expected: z.string(),
  observed: z.string().describe("Its first sentence names the note"),
  evidence: z.string().describe("The command and output, or file and line"),
  answers: z.union([z.string(), texts]).describe("Questions a later agent would ask"),
  relates_to: texts.optional().describe("Keys of other notes"),
  invalidated_by: z.string().optional().describe("file:<path>, symbol:<name>, image or base"),
});

async function recall(input: z.infer<typeof question>): Promise<string> {
  const phrasings = [input.question, ...(input.also_phrased_as ?? [])];
  return recallText(await recaller.recall(phrasings, circumstances().present));
}

function record(input: z.infer<typeof surprise>): string {
  const { key } = remember(
    layers.local,
    { ...input, answers: [input.answers].flat() },
    {
      ...circumstances(),
      mask: (text) => new Masker(givenMasks()).mask(text, markFor),
      source: `session ${hostname()}`,
      takenRemedy: (taken) =>
        `Nothing was written. Recall that note. If yours adds to it or contradicts it, start \`observed\` with another sentence and put ${taken} in \`relates_to\`.`,
    },
  );
  return `Remembered as [[${key}]].`;
}

serveOnDemand("memory", (server) => {
  const [team, local] = [layers.team, layers.local].map((layer) => listFiles(layer).files.length);
  const counts = `${team} team, ${local} local`;
  server.registerTool(
    "recall",
    {
      description: `Search this repository's notes (${counts}).`,
      inputSchema: question,
      annotations: { readOnlyHint: true },
    },
    textTool(recall),
  );
  server.registerTool(
    "remember",
    { description: "Record something that surprised you, for later sessions.", inputSchema: surprise },
    textTool(record),
  );
});
