export const LINES = { "a.txt": Array.from({ length: 20 }, (_, at) => `${at + 1}\n`).join("") };

/** `save MESSAGE` commits everything, and `put N WORD` replaces a line of a.txt. */
export const FUNCTIONS = `save() { git add -A; git commit -q --allow-empty -m "$1"; }
put() { sed -i "$1s/.*/$2/" a.txt; }
`;
