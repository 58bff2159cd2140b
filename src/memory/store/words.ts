import { stemmer } from "stemmer";

const COMMON = new Set(
  `a an the and or but of in on at to for from by with as into about is are was were be been being am do does did
  has have had it its this that these those there i we you he she they my our your his her their me us him them
  what which who whom whose when where why how can could would should will s t if so than then many much`.split(
    /\s+/,
  ),
);

const TOKEN = /[\p{L}\p{N}\p{M}]{1,60}/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})/u;
/** Most words, which have nothing to take off or split. */
const SIMPLE = /^[A-Z]?[a-z]+$/;
const MAX_REMEMBERED = 200_000;

export interface Word {
  /** Words with one stem have one number. */
  stem: number;
  /** Too common to find a note by, though it still counts as part of a phrase. */
  common: boolean;
}

const remembered = new Map<string, Word[]>();

const numbers = new Map<string, number>();

export const stemCount = (): number => numbers.size;

function stemOf(word: string): number {
  // Porter's rules leave "statuses" with an s that they take from "status".
  const stem = stemmer(word).replace(/(?<=..[aiu])s$/, "");
  return numbers.get(stem) ?? numbers.set(stem, numbers.size).size - 1;
}

/** Scripts without spaces are cut into overlapping pairs, and an identifier also counts as its parts. */
function piecesOf(token: string): string[] {
  if (UNSPACED.test(token)) {
    const letters = [...token];
    return letters.length < 2 ? letters : letters.slice(1).map((letter, index) => letters[index] + letter);
  }
  const parts = token.split(HUMP);
  return parts.length > 1 ? [token, ...parts] : parts;
}

const unaccented = (token: string) =>
  token
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC");

function wordsOfToken(token: string): Word[] {
  let words = remembered.get(token);
  if (words) return words;
  words = (SIMPLE.test(token) ? [token] : piecesOf(unaccented(token))).map((piece) => ({
    stem: stemOf(piece),
    common: COMMON.has(piece.toLowerCase()),
  }));
  if (remembered.size > MAX_REMEMBERED) remembered.clear();
  remembered.set(token, words);
  return words;
}

export function wordsOf(text: string): Word[] {
  const words: Word[] = [];
  for (const token of text.match(TOKEN) ?? []) for (const word of wordsOfToken(token)) words.push(word);
  return words;
}
