const CONTROLS = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

function spelled(control: string): string {
  const code = control.charCodeAt(0);
  return code > 0xff ? `\\u${code.toString(16)}` : `\\x${code.toString(16).padStart(2, "0")}`;
}

/** Untrusted text for a terminal: lines and tabs stay, other control characters are spelled out. */
export function printable(text: string): string {
  return text.replace(CONTROLS, (control) => ("\n\t".includes(control) ? control : spelled(control)));
}

/** Untrusted text that must stay on one line, such as a file name or a subject. */
export function printableLine(text: string): string {
  return text.replace(CONTROLS, spelled);
}

/** One word of a POSIX shell command. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function shellCommand(words: readonly string[]): string {
  return words.map(shellQuote).join(" ");
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}

const MOST_NAMED = 5;

/** The first few, and a count of the rest. */
export function some(items: string[]): string {
  const rest = items.length - MOST_NAMED;
  return items.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
