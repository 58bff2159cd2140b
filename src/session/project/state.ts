import { join } from "node:path";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";

/** What has been done for a session's project. The sandbox cannot reach it. */
export interface ProjectState {
  /** Stands for the setup that last succeeded, and the worktree in which it did. */
  setup?: string;
  /** Stands for the image and hooks that were last looked over. */
  surveyed?: string;
  /** The declared versions that this image lacks. */
  unmet?: string[];
  /** The guards that lack something, in words. */
  refusing?: string[];
  /** Stands for the services that were last brought up, and the run of the sandbox that they joined. */
  services?: string | undefined;
}

const store = jsonStore<ProjectState>(1);
const pathOf = (session: Session) => join(session.run, "project.json");

export const readState = (session: Session): ProjectState => store.read(pathOf(session)) ?? {};

export function updateState(session: Session, change: ProjectState): void {
  store.write(pathOf(session), { ...readState(session), ...change });
}
