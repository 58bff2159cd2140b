/** The host variable that a setting's value stands for, if it is `$NAME` or `${NAME}`. */
export function hostVariableOf(value: string): string | undefined {
  return /^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})$/.exec(value)?.slice(1).find(Boolean);
}

/** A value that is not passed on. `$$NAME` is how to write the text `$NAME`. */
export function literalOf(value: string): string {
  return value.startsWith("$$") && hostVariableOf(value.slice(1)) ? value.slice(1) : value;
}

/** The variables of an `[env]` that are not passed on from the host, as the sandbox gets them. */
export function literalVariables(env: Record<string, string>): Record<string, string> {
  const literals = Object.entries(env).filter(([, value]) => !hostVariableOf(value));
  return Object.fromEntries(literals.map(([name, value]) => [name, literalOf(value)]));
}
