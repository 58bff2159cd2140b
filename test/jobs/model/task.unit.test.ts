import { expect, test } from "vitest";
import {
  newTask,
  OPEN_TASK_STATES,
  type Task,
  type TaskInput,
  type TaskState,
  TERMINAL_TASK_STATES,
  transition,
} from "../../../src/jobs/model/task.ts";

const STATES = [...OPEN_TASK_STATES, ...TERMINAL_TASK_STATES];
const draft = { id: "t1", title: "Fix it", repo: { root: "/app", commonDir: "/app/.git", key: "app" } };
const taskIn = (state: TaskState, more: object = { pull: 7 }) =>
  ({ ...newTask(draft, 1), state, ...more }) as Task;

/** An input, and where it takes each state. Every other state must stay as it is. */
type Row = [TaskInput, Partial<Record<TaskState, TaskState>>];

const open = (to: TaskState) => Object.fromEntries(OPEN_TASK_STATES.map((state) => [state, to]));
const byAction = (news: object, implement: TaskState, review: TaskState) =>
  [
    [{ ...news, action: "implement" }, open(implement)],
    [{ ...news, action: "review" }, open(review)],
    [{ ...news, action: "ask" }, {}],
  ] as Row[];

const TABLE: Record<TaskInput["type"], Row[]> = {
  job_started: byAction({ type: "job_started" }, "implementing", "reviewing"),
  job_stopped: byAction({ type: "job_stopped" }, "blocked", "blocked"),
  job_succeeded: [
    ...byAction({ type: "job_succeeded", decision: "approved" }, "pr_open", "ready_to_merge"),
    ...byAction({ type: "job_succeeded", decision: "changes_requested" }, "pr_open", "changes_requested"),
    ...byAction({ type: "job_succeeded", decision: "implemented" }, "pr_open", "pr_open"),
    ...byAction({ type: "job_succeeded", decision: "skipped" }, "pr_open", "pr_open"),
  ],
  tree_paused: byAction({ type: "tree_paused" }, "awaiting_human", "awaiting_human"),
  tree_resumed: byAction({ type: "tree_resumed" }, "implementing", "reviewing"),
  pull_opened: [
    [{ type: "pull_opened", pull: 7, isJobRunning: false }, open("pr_open")],
    [{ type: "pull_opened", pull: 7, isJobRunning: true }, {}],
  ],
  checks_failed: [
    [
      { type: "checks_failed", why: "lint" },
      { ready_to_merge: "checks_failed", awaiting_human_merge: "checks_failed" },
    ],
  ],
  checks_recovered: [[{ type: "checks_recovered" }, { checks_failed: "ready_to_merge" }]],
  left_to_person: [[{ type: "left_to_person" }, { ready_to_merge: "awaiting_human_merge" }]],
  ended: TERMINAL_TASK_STATES.map((state) => [
    { type: "ended", end: { state } },
    state === "dismissed" ? { ...open(state), stranded: state } : open(state),
  ]),
};

const CASES = Object.values(TABLE)
  .flat()
  .flatMap(([input, moves]) => STATES.map((state) => [state, JSON.stringify(input), moves[state] ?? state]));

test.for(CASES)("%s, on %s, is %s", ([state, input, to]) => {
  const before = Object.freeze(taskIn(state as TaskState));
  expect((transition(before, JSON.parse(input), 2) ?? before).state).toBe(to);
});

test("a task with no pull request is planned, and stays implementing until it has one", () => {
  expect([newTask(draft, 1).state, newTask({ ...draft, pull: 7 }, 1).state]).toEqual(["planned", "pr_open"]);
  const done: TaskInput = { type: "job_succeeded", action: "implement", decision: "implemented" };
  expect(transition(taskIn("implementing", {}), done, 2)?.state).toBe("implementing");
});

test("a pull request is recorded in any state", () => {
  const opened: TaskInput = { type: "pull_opened", pull: 7, isJobRunning: true };
  for (const state of STATES)
    expect(transition(taskIn(state, {}), opened, 2)).toMatchObject({ state, pull: 7 });
});

test("the reason for a state goes with it, and the same news twice is no change", () => {
  const red: TaskInput = { type: "checks_failed", why: "lint" };
  const failed = transition(taskIn("ready_to_merge"), red, 2)!;
  expect([failed.why, failed.updated_at, transition(failed, red, 3)]).toEqual(["lint", 2, undefined]);
  expect(transition(failed, { type: "checks_recovered" }, 3)?.why).toBeUndefined();
});
