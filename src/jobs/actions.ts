export const ACTIONS = ["ask", "review", "implement"] as const;

export type Action = (typeof ACTIONS)[number];
