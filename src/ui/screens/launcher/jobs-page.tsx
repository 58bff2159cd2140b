import { useMemo } from "react";
import { dollars } from "../../../core/money.ts";
import { plural } from "../../../core/text.ts";
import type { JobState } from "../../../jobs/types.ts";
import type { JobView } from "../../../jobs/view.ts";
import type { LiveJobs } from "../../launcher/host.ts";
import type { Launcher } from "../../launcher/launcher.ts";
import { factsPane } from "../../launcher/panes.ts";
import type { Place } from "../../launcher/place.ts";
import type { Style } from "../../output.ts";
import { aligned, cut, dim, type Line, paragraphs, styled } from "../../spans.ts";
import type { KeyHint } from "../../terminal/keystrokes.ts";
import { useTerminal } from "../components/terminal.tsx";
import { Page } from "./page.tsx";
import { Pane } from "./panel.tsx";

const HEADINGS = ["JOB", "AGENT", "ACTION", "STATE", "WAITING FOR, OR TASK"];
const STYLES: Record<JobState, Style | undefined> = {
  queued: undefined,
  running: "cyan",
  succeeded: "green",
  failed: "red",
  blocked: ["bold", "magenta"],
  cancelled: "dim",
};
const KEYS: KeyHint[] = [
  ["↑↓", "job"],
  ["tab", "pane"],
  ["o", "sessions"],
  ["?", "help"],
  ["q", "quit"],
];
const NO_JOBS: Line[] = [
  [],
  [styled("bold", "  No jobs yet.")],
  [],
  ["  A job is a task for an agent, with no terminal: omh agent --help"],
];

function rowOf({ id, depth, agent, action, state, why_stuck, prompt }: JobView): Line[] {
  const note = (why_stuck ?? prompt).slice(0, 200).replace(/[ \n]+/g, " ");
  return [
    [dim(depth > 0 ? `${"  ".repeat(depth - 1)}└ ` : ""), styled("bold", id)],
    cut([agent], 16),
    [action],
    [styled(STYLES[state], state)],
    [why_stuck ? note : dim(note)],
  ];
}

function factsOf(job: JobView): string[][] {
  const facts = [
    ["waiting", job.why_stuck],
    ["problem", job.why_stuck ? undefined : job.fault?.message],
    ["next", job.suggested_action],
    ["result", job.result?.summary],
    ["cost", dollars(job.cost)],
    ["task", job.prompt.slice(0, 5000)],
  ];
  return facts.flatMap(([label = "", text]) => (text ? [[label, text]] : []));
}

function tallyOf({ jobs, fault }: LiveJobs): Line {
  if (fault) return [styled("red", fault)];
  const counts = (["running", "queued", "blocked"] as const).flatMap((state) => {
    const { length } = jobs.filter((job) => job.state === state);
    return length > 0 ? [", ", styled(STYLES[state], `${length} ${state}`)] : [];
  });
  return [plural(jobs.length, "job"), ...counts];
}

function JobPane({
  job,
  feed,
  place,
  height,
}: {
  job: JobView;
  feed: LiveJobs;
  place: Place;
  height: number;
}) {
  const width = useTerminal().width - 1;
  const showsOutput = place.tab === 0;
  const text = showsOutput ? feed.output(job.id).trimEnd() : "";
  const output = useMemo(() => paragraphs(text, width), [text, width]);
  const lines = text
    ? output
    : [...(showsOutput ? [[dim("No output yet.")]] : []), ...factsPane(factsOf(job), width)];
  return <Pane title={job.id} lines={lines} place={place} height={height} follows={text !== ""} />;
}

export function JobsPage({ launcher, feed }: { launcher: Launcher; feed: LiveJobs }) {
  const { place } = launcher;
  const job = feed.jobs[place.at];
  const [heading = [], ...rows] = aligned([HEADINGS.map((text) => [dim(text)]), ...feed.jobs.map(rowOf)]);
  return (
    <Page
      launcher={launcher}
      tally={tallyOf(feed)}
      keys={KEYS}
      heading={heading}
      rows={rows}
      empty={feed.fault ? [] : NO_JOBS}
      pane={(height) => job && <JobPane job={job} feed={feed} place={place} height={height} />}
    />
  );
}
