// A group's timeline, as it is stored.
import * as z from "zod";
import { briefIncidentSchema, findingSchema } from "../../contract/status.ts";
import type { PolicyChange } from "../../contract/timeline.ts";
import { mapFigures } from "../../series/figures.ts";
import type { RecordedFinding, RecordedIncident } from "../../timeline/incidents.ts";
import type { Period } from "../../timeline/points.ts";
import type { Recorder } from "../../timeline/recorder.ts";
import { columnsSchema, toColumns } from "./columns.ts";
import { type Fields, number, optionalNumber, storedType } from "./format.ts";

const figure = number.nullable().default(null);
const { code, severity } = findingSchema.shape;

const periodsSchema = columnsSchema(
  z.object({
    at: number,
    minutes: number,
    excessBy: z.string().optional(),
    ...mapFigures(() => figure),
  } satisfies Fields<Period>),
);

export const storedPeriods = storedType<Period[]>({ schema: periodsSchema, pack: toColumns });

const incidentSchema = z.object({
  start: number,
  end: optionalNumber,
  findings: z.array(
    z.object({
      code,
      severity,
      summary: z.string(),
      since: number,
      foundAt: optionalNumber,
      until: optionalNumber,
      causeMs: number,
    } satisfies Fields<RecordedFinding>),
  ),
  cause: z.object({ code, since: number }).optional(),
  peak: z.object({ at: number, lagMs: figure, lagRecords: figure }).optional(),
} satisfies Fields<RecordedIncident>);

export const storedIncident = storedType<RecordedIncident>({ schema: incidentSchema });

export const storedChanges = storedType<PolicyChange[]>({
  schema: z.array(
    z.object({
      at: number,
      source: z.enum(["api", "deployment", "window"]),
      field: z.string(),
      from: z.unknown(),
      to: z.unknown(),
    } satisfies Fields<PolicyChange>),
  ),
});

export interface RecorderItem extends Recorder {
  /** That of the group which it belongs to. A group that was deleted and made anew has another. */
  firstReportAt: number;
  /** When the run that stored it judged the group. */
  judgedAt: number;
}

const fieldValues = z.record(z.string(), z.unknown());

export const storedRecorder = storedType<RecorderItem>({
  schema: z.object({
    firstReportAt: number,
    judgedAt: number,
    storedUntil: number,
    periods: periodsSchema,
    incident: incidentSchema.optional(),
    earlierCritical: briefIncidentSchema.optional(),
    policy: z.object({ deployment: fieldValues, window: fieldValues }),
  } satisfies Fields<RecorderItem>),
  pack: (recorder) => ({ ...recorder, periods: toColumns(recorder.periods) }),
});
