import { useInput } from "ink";
import { createContext, useContext, useState } from "react";
import { type KeyHandlers, keystrokes } from "../../terminal/keystrokes.ts";

export const TerminalContext = createContext({ width: 80, height: 24, color: false });

export const useTerminal = () => useContext(TerminalContext);

/** The handlers are made once. Several keys may arrive between two renders, so their state belongs outside React. */
export function useKeystrokes(handlers: () => KeyHandlers): void {
  const [onKey] = useState(() => keystrokes(handlers()));
  useInput(onKey);
}
