import { isOmhError } from "../core/errors.ts";
import { reasonOf } from "../engine/errors.ts";
import type { GitHub } from "../github/connect.ts";

const LOG_IN_AGAIN_MS = 5000;

interface Connection {
  github?: GitHub;
  /** Why there is no client. */
  problem?: string;
  retryAt: number;
}

/** The daemon's client for each API. A login that is missing or refused is read again after a pause. */
export class Clients {
  private readonly byApi = new Map<string, Connection>();

  constructor(
    private readonly connect: (api: URL) => Promise<GitHub>,
    private readonly log: (text: string) => void,
  ) {}

  async of(api: string): Promise<Connection> {
    const known = this.byApi.get(api) ?? { retryAt: 0 };
    if (known.github || performance.now() < known.retryAt) return known;
    try {
      const connection = { ...known, github: await this.connect(new URL(api)) };
      this.byApi.set(api, connection);
      return connection;
    } catch (error) {
      return this.fail(api, error);
    }
  }

  refused(github: GitHub, error: unknown): void {
    const api = github.login.baseUrl;
    if (this.byApi.get(api)?.github === github) this.fail(api, error);
  }

  private fail(api: string, error: unknown): Connection {
    const problem = [reasonOf(error), isOmhError(error) && error.remedy].filter(Boolean).join("\n");
    if (problem !== this.byApi.get(api)?.problem) this.log(`error: ${problem}`);
    const connection = { problem, retryAt: performance.now() + LOG_IN_AGAIN_MS };
    this.byApi.set(api, connection);
    return connection;
  }
}
