// The entry of dist/main.bundle.js. Nothing else in it runs until one of these is called.

export const runCommandLine = (): unknown => require("./main.ts");

export const loadLibrary = (): unknown => require("../library/omh.ts");
