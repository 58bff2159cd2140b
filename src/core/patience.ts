const TICK_MS = 100;

/**
 * Gives up after `ms` in which this process was running. A plain timer fires the moment that a suspended or starved
 * process wakes, before it has read the answer that came meanwhile. Returns what calls it off.
 */
export function afterSilence(ms: number, giveUp: () => void): () => void {
  let left = ms;
  const timer = setInterval(() => {
    left -= TICK_MS;
    if (left > 0) return;
    clearInterval(timer);
    giveUp();
  }, TICK_MS).unref();
  return () => clearInterval(timer);
}

/** Fails with `late()` unless `work` settles within `ms`, counted as above. The work itself is not stopped. */
export function within<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
  let callOff = () => {};
  const silence = new Promise<never>((_resolve, reject) => {
    callOff = afterSilence(ms, () => reject(late()));
  });
  return Promise.race([work, silence]).finally(callOff);
}
