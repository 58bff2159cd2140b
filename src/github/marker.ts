/** GitHub refuses a longer body. */
const BODY_LIMIT = 65_536;

const LAST_LINE = /(?:^|\n)<!-- omh:([\w:.-]+) -->$/;

/** A body that ends with a hidden line by which omh finds it again. */
export function marked(body: string, key: string): string {
  const marker = `\n\n<!-- omh:${key} -->`;
  return body.slice(0, BODY_LIMIT - marker.length).replace(/\p{Cs}$/u, "") + marker;
}

/** Only the last line counts, so quoting one of omh's comments does not make another. */
export function markerOf(body: string | null | undefined): string | undefined {
  return LAST_LINE.exec(body?.trimEnd() ?? "")?.[1];
}
