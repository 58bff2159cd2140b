import { findProgram, installFromDebian } from "./programs.ts";

if (!findProgram("shellcheck")) await installFromDebian("shellcheck");
