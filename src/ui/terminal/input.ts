const ESC = "\x1b";
const [PASTE_START, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];
const LONGEST_PASTE = 8192;
const IMAGE_PATHS = /^['"]?(\/|~\/|file:|[a-z]:\\).*\.(png|jpe?g|gif|webp)['"]?\s*$/is;
/** OSC, DCS and APC: a terminal's answers, whose words the program that asked may have chosen. */
const OPEN_ANSWER = new RegExp(`${ESC}[\\]P_][^${ESC}\x07]*$`);

export interface InputHandlers {
  /** The characters that detach when pressed with Ctrl. */
  detachKeys: (string | undefined)[];
  type(keys: Buffer): void;
  detach(): void;
  /** Given a paste that looks like paths of images, it returns what the program should get in its place. */
  deliver(paste: string): Promise<string>;
}

/** Ctrl and a character: as a byte, in the kitty protocol with any lock keys on, and in xterm's modifyOtherKeys. */
function withCtrl(character: string | undefined): RegExp | undefined {
  if (!character || !/^[a-z\\\]]$/.test(character)) return undefined;
  const code = character.charCodeAt(0);
  const byte = `\\x${(code & 0x1f).toString(16).padStart(2, "0")}`;
  return new RegExp(`${byte}|${ESC}\\[${code}(:\\d*)*;(5|69|133|197)(:[12])?u|${ESC}\\[27;5;${code}~`);
}

/** Passes keys straight on, but for the detach key and a paste that is only paths of images. */
export function inputFilter({ detachKeys, type, detach, deliver }: InputHandlers): (keys: Buffer) => void {
  const detaching = detachKeys.map(withCtrl);
  let [inPaste, inAnswer] = [false, false];
  /** While an image is on its way, later keys wait behind it. */
  let queue: Promise<void> | undefined;
  const enqueue = (next: () => Buffer | Promise<Buffer>) => {
    const turn = (queue ?? Promise.resolve()).then(next).then((keys) => {
      type(keys);
      if (queue === turn) queue = undefined;
    });
    queue = turn;
  };

  return (keys) => {
    const text = keys.toString();
    const isFresh = !inPaste && !inAnswer;
    const [start, end] = [text.lastIndexOf(PASTE_START), text.lastIndexOf(PASTE_END)];
    const isTyped = !inPaste && start < 0;
    if (start >= 0 || end >= 0) inPaste = start > end;
    inAnswer = OPEN_ANSWER.test(text) || (inAnswer && !/\p{Cc}/u.test(text));
    if (isTyped && detaching.some((key) => key?.test(text))) return detach();

    const isBracketed = start >= 0 && end > start;
    const [from, to] = isBracketed ? [start + PASTE_START.length, end] : [0, text.length];
    const paste = text.slice(from, to);
    if (isFresh && paste.length <= LONGEST_PASTE && !paste.includes(ESC) && IMAGE_PATHS.test(paste)) {
      const replaced = (paths: string) => Buffer.from(text.slice(0, from) + paths + text.slice(to));
      enqueue(() => deliver(paste).then(replaced, () => keys));
    } else if (queue) enqueue(() => keys);
    else type(keys);
  };
}
