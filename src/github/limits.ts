const MINUTE = 60_000;
/** Half of the 900 points a minute that GitHub allows. The rest is for the gate, replies and the user's own tools. */
const POLLS_A_MINUTE = 450;

/** What GitHub's answers have said about its clock, and about how much more may be asked. */
export class Limits {
  /** These times are by the monotonic clock, so setting the date changes no wait. */
  private resumeAt = 0;
  private skew = Date.now() - performance.now();
  private strikes = 0;
  private leastPollMs = 0;
  private quota: { limit: number; remaining: number; resetAt: number } | undefined;

  /** GitHub's time, to the second. Comments are dated by it, and this machine's may differ. */
  now(): number {
    return Math.round(performance.now() + this.skew);
  }

  /** How much longer every request is paused for. */
  pausedMs(): number {
    return Math.max(0, Math.ceil(this.resumeAt - performance.now()));
  }

  /** The date at which that pause ends. */
  get pausedUntil(): number {
    return Date.now() + this.pausedMs();
  }

  /** Returns whether the answer is a rate limit, which pauses every request. */
  note(status: number, headers: Pick<Headers, "get">, body: string): boolean {
    const number = (name: string) => Number(headers.get(name) ?? Number.NaN);
    const date = Date.parse(headers.get("date") ?? "");
    if (date) this.skew = date - performance.now();
    if (number("x-poll-interval")) this.leastPollMs = number("x-poll-interval") * 1000;
    const remaining = number("x-ratelimit-remaining");
    const resetAt = number("x-ratelimit-reset") * 1000 - this.skew;
    if (resetAt) this.quota = { limit: number("x-ratelimit-limit"), remaining, resetAt };

    const retryAt = performance.now() + number("retry-after") * 1000;
    const statedEnd = retryAt || (remaining === 0 && resetAt);
    if (status !== 429 && !(status === 403 && (statedEnd || /rate limit/i.test(body)))) {
      if (performance.now() >= this.resumeAt) this.strikes = 0;
      return false;
    }
    const end = statedEnd || performance.now() + MINUTE * 2 ** Math.min(this.strikes++, 5);
    this.resumeAt = Math.max(this.resumeAt, end);
    return true;
  }

  /** How long to leave between polls of each repository. An unchanged feed is free, but any poll may find a change. */
  pollInterval(wantedMs: number, repositories: number): number {
    const { limit = 0, remaining = 0, resetAt = 0 } = this.quota ?? {};
    const untilReset = resetAt - performance.now();
    const spread = remaining < limit / 10 ? (untilReset * repositories) / Math.max(remaining, 1) : 0;
    const byPoints = (repositories * MINUTE) / POLLS_A_MINUTE;
    return Math.max(wantedMs, this.leastPollMs, byPoints, Math.min(spread, untilReset));
  }
}
