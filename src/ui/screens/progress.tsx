import { Box, render, Text } from "ink";
import { printableLine } from "../../core/text.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

interface ProgressProps {
  title: string;
  step: string;
  elapsedMs: number;
  state: "running" | "done" | "failed";
  color: boolean;
}

function Progress({ title, step, elapsedMs, state, color }: ProgressProps) {
  const spinner = SPINNER[Math.floor(elapsedMs / FRAME_MS) % SPINNER.length];
  const [mark, tint] = { running: [spinner, "cyan"], done: ["✓", "green"], failed: ["✗", "red"] }[state];
  return (
    <Box flexDirection="column">
      <Text wrap="truncate-middle">
        <Text color={color ? tint : undefined}>{mark}</Text> {printableLine(title)}{" "}
        <Text dimColor={color}>{Math.round(elapsedMs / 1000)}s</Text>
      </Text>
      {state === "running" && step !== "" && (
        <Text dimColor={color} wrap="truncate">{`  ${printableLine(step)}`}</Text>
      )}
    </Box>
  );
}

export async function showProgress<T>(
  title: string,
  work: (step: (text: string) => void) => Promise<T>,
  color: boolean,
): Promise<T> {
  const started = performance.now();
  let step = "";
  let state: ProgressProps["state"] = "running";
  const view = () => <Progress {...{ title, step, state, color }} elapsedMs={performance.now() - started} />;
  const screen = render(view(), { stdout: process.stderr, patchConsole: false });
  const timer = setInterval(() => screen.rerender(view()), FRAME_MS);
  try {
    const result = await work((text) => {
      step = text;
    });
    state = "done";
    return result;
  } catch (error) {
    state = "failed";
    throw error;
  } finally {
    clearInterval(timer);
    screen.rerender(view());
    screen.unmount();
  }
}
