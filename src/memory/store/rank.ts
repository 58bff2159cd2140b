import { stemCount, type Word, wordsOf } from "./words.ts";

/** Tuned on the first half of the sets that docs/memory.md names. */
const BM25 = { k: 1.2, b: 0.9 };
const WEIGHT = { inText: 0.5, inSentence: 1.5, pair: 1.5, triple: 2, keywordPair: 3 };

const SHORTLIST = 30;
const MAX_TERMS = 48;
const MAX_SENTENCES = 200;

interface Document {
  id: string;
  text: string;
  /** Each of its stems, as often as it occurs. */
  stems: number[];
  /** How many different ones it has. */
  length: number;
}

function runsOf(words: Word[], length: number): string[] {
  const stems = words.map(({ stem }) => stem);
  return stems.slice(length - 1).map((_, index) => stems.slice(index, index + length).join(" "));
}

const keywords = (words: Word[]) => words.filter(({ common }) => !common);
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** What BM25 cannot see: whether the question's words share a sentence, and keep their order. */
function closeness(question: Word[], sentences: Word[][], rarity: (stem: number) => number): number {
  const terms = [...new Set(keywords(question).map(({ stem }) => stem))];
  const covered = (words: Word[]) =>
    sum(terms.map((term) => (words.some(({ stem }) => stem === term) ? rarity(term) : 0)));
  const shared = (asked: Word[], written: Word[], length: number) => {
    const runs = new Set(runsOf(written, length));
    return runsOf(asked, length).filter((run) => runs.has(run)).length;
  };
  const text = sentences.flat();
  return (
    WEIGHT.inText * covered(text) +
    WEIGHT.inSentence * Math.max(0, ...sentences.map(covered)) +
    WEIGHT.pair * shared(question, text, 2) +
    WEIGHT.triple * shared(question, text, 3) +
    WEIGHT.keywordPair * shared(keywords(question), keywords(text), 2)
  );
}

/**
 * BM25 over stemmed words picks a shortlist, which is then ordered by closeness to the best phrasing. It keeps no
 * inverted index: a server answers a few questions and exits, and building one costs more than they do.
 */
export class Ranking {
  private readonly documents = new Map<string, Document>();
  private readonly lastHolders: Document[] = [];

  add(id: string, text: string): void {
    const document = { id, text, stems: [] as number[], length: 0 };
    for (const { stem, common } of wordsOf(text)) {
      if (common) continue;
      document.stems.push(stem);
      if (this.lastHolders[stem] !== document) document.length++;
      this.lastHolders[stem] = document;
    }
    this.documents.set(id, document);
  }

  remove(id: string): void {
    this.documents.delete(id);
  }

  /** The documents that have any of `terms`, with how often they have each, and how many documents have each. */
  private occurrences(terms: number[]) {
    const places = new Int8Array(stemCount()).fill(-1);
    for (const [place, term] of terms.entries()) places[term] = place;
    const holders = terms.map(() => 0);
    const matches: { document: Document; counts: number[] }[] = [];
    for (const document of this.documents.values()) {
      let counts: number[] | undefined;
      for (const stem of document.stems) {
        const place = places[stem] as number;
        if (place < 0) continue;
        counts ??= terms.map(() => 0);
        if ((counts[place] as number)++ === 0) (holders[place] as number)++;
      }
      if (counts) matches.push({ document, counts });
    }
    return { holders, matches };
  }

  /** Ids, the best first. */
  search(phrasings: string[]): string[] {
    const asked = new Set(keywords(phrasings.flatMap(wordsOf)).map(({ stem }) => stem));
    const terms = [...asked].filter((term) => this.lastHolders[term]).slice(0, MAX_TERMS);
    const { holders, matches } = this.occurrences(terms);
    const { size } = this.documents;
    const usualLength = sum([...this.documents.values()].map(({ length }) => length)) / size;
    const weights = holders.map((count) => Math.log(1 + (size - count + 0.5) / (count + 0.5)) * (BM25.k + 1));
    const candidates = matches.map(({ document, counts }) => {
      const damping = BM25.k * (1 - BM25.b + (BM25.b * document.length) / usualLength);
      return {
        document,
        bm25: sum(counts.map((count, at) => ((weights[at] as number) * count) / (count + damping))),
      };
    });

    const rarity = (stem: number) => Math.log(1 + size / (holders[terms.indexOf(stem)] || Infinity));
    const questions = phrasings.map(wordsOf);
    const rescored = ({ document: { id, text }, bm25 }: (typeof candidates)[number]) => {
      const sentences = text.split(/(?<=[.!?])\s+|\n+/, MAX_SENTENCES).map(wordsOf);
      return {
        id,
        score: bm25 + Math.max(...questions.map((question) => closeness(question, sentences, rarity))),
      };
    };
    return candidates
      .sort((one, other) => other.bm25 - one.bm25)
      .slice(0, SHORTLIST)
      .map(rescored)
      .sort((one, other) => other.score - one.score)
      .map(({ id }) => id);
  }
}
