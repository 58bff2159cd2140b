/** What the page of `omh graph` asks, and is told. */

export type Question = { search: string } | { around: string };

export interface GraphSymbol {
  id: string;
  kind: string;
  name: string;
  file: string;
  line: number;
  signature: string;
}

export interface Neighbourhood {
  symbol: GraphSymbol;
  callers: GraphSymbol[];
  callees: GraphSymbol[];
}

export type Answer = { symbols: GraphSymbol[] } | Neighbourhood | { error: string };
