#!/usr/bin/env node
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { serve } from "./commands/serve.ts";
import { Failure } from "./failure.ts";

const program = new Command("headgate").description(manifest.description).version(manifest.version).addCommand(serve);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
