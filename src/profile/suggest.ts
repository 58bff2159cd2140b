/** Neighbouring letters, in either order, so that a word with two swapped is still like itself. */
const pairsOf = (word: string) =>
  new Set(Array.from(` ${word}`, (_, at) => [...` ${word} `.slice(at, at + 2)].sort().join("")));

function likeness(one: string, other: string): number {
  const [ours, theirs] = [pairsOf(one.toLowerCase()), pairsOf(other.toLowerCase())];
  return (2 * [...ours].filter((pair) => theirs.has(pair)).length) / (ours.size + theirs.size);
}

/** A sentence that offers the known word most like `word`, with a space after it, or nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  const [best] = known.toSorted((one, other) => likeness(word, other) - likeness(word, one));
  return best !== undefined && likeness(word, best) >= 0.5 ? `Did you mean ${best}? ` : "";
}
