// npx tsx test/bench/recall-quality.ts FILE...: how often recall ranks a question's own passage first, beside
// plain BM25. Each file is a set in SQuAD's format. Questions on even passages are the tuning half.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Ranking } from "../../src/memory/store/rank.ts";
import { table } from "../../src/ui/table.ts";

interface Passage {
  context: string;
  qas: { question: string }[];
}

type Ranker = (question: string) => number[];

/** Okapi BM25 with the usual constants, over lower-cased words: no stems and no stop words. */
function plainBm25(texts: string[], k = 1.2, b = 0.75): Ranker {
  const wordsOf = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const documents = texts.map(wordsOf);
  const average = documents.flat().length / documents.length;
  const postings = new Map<string, Map<number, number>>();
  for (const [id, words] of documents.entries()) {
    for (const word of words) {
      const counts = postings.get(word) ?? new Map();
      postings.set(word, counts.set(id, (counts.get(id) ?? 0) + 1));
    }
  }
  return (question) => {
    const scores = new Map<number, number>();
    for (const word of wordsOf(question)) {
      const counts = postings.get(word) ?? new Map<number, number>();
      const rarity = Math.log(1 + (texts.length - counts.size + 0.5) / (counts.size + 0.5));
      for (const [id, count] of counts) {
        const weight = (count * (k + 1)) / (count + k * (1 - b + (b * documents[id].length) / average));
        scores.set(id, (scores.get(id) ?? 0) + rarity * weight);
      }
    }
    return [...scores.keys()].sort((one, other) => scores.get(other)! - scores.get(one)!);
  };
}

function recall(texts: string[]): Ranker {
  const ranking = new Ranking();
  for (const [id, text] of texts.entries()) ranking.add(`${id}`, text);
  return (question) => ranking.search([question]).map(Number);
}

const rows = [["SET", "PASSAGES", "QUESTIONS", "BM25 AT 1", "OMH AT 1", "BM25 AT 5", "OMH AT 5"]];
for (const file of process.argv.slice(2)) {
  const passages: Passage[] = JSON.parse(readFileSync(file, "utf8")).data.flatMap(
    (article: any) => article.paragraphs,
  );
  const heldOut = passages.flatMap(({ qas }, id) =>
    id % 2 ? qas.map(({ question }) => ({ question, id })) : [],
  );
  const places = [plainBm25, recall].map((build) => {
    const rank = build(passages.map(({ context }) => context));
    return heldOut.map(({ question, id }) => rank(question).indexOf(id));
  });
  const within = (depth: number) =>
    places.map((all) =>
      ((100 * all.filter((place) => place >= 0 && place < depth).length) / all.length).toFixed(1),
    );
  rows.push([basename(file, ".json"), `${passages.length}`, `${heldOut.length}`, ...within(1), ...within(5)]);
}
console.log(table(rows).join("\n"));
