import { Command } from "commander";
import { addServiceOptions, durationParser } from "../options.ts";

export const doctor = addServiceOptions(new Command("doctor"))
  .description("check a deployed service from end to end with a scratch group, and name any grant that is missing")
  .option("--wait <duration>", "how long to wait for the watcher's first run", durationParser, 70_000)
  .action(async (options) => (await import("../operate/doctor.ts")).runDoctor(options));
