// Groups that a worker's own stack adds to the deployment. CloudFormation writes these items, and the service reads them.
import * as z from "zod";
import type { Registration } from "../contract/deployment.ts";
import { type Fields, storedType } from "./formats/format.ts";
import { storedSettingsSchema } from "./formats/settings.ts";
import { type Item, keyAttributes, VERSION } from "./item.ts";
import { partitionQuery, type Table } from "./table.ts";

export const REGISTRATIONS_PARTITION = "registrations";

const storedRegistration = storedType<Registration>({
  schema: z.object({
    stream: z.string(),
    group: z.string(),
    policy: storedSettingsSchema.optional(),
    streamArn: z.string().optional(),
  } satisfies Fields<Registration>),
});

/** It is not compressed, so that CloudFormation can fill in the names that it generates. */
export const registrationItem = (id: string, registration: Registration): Item => ({
  ...keyAttributes({ pk: REGISTRATIONS_PARTITION, sk: id }),
  v: VERSION,
  text: { S: storedRegistration.stringify(registration) },
});

export async function readRegistrations(table: Table): Promise<Registration[]> {
  const items = await table.queryAll(partitionQuery(REGISTRATIONS_PARTITION));
  return items.map(({ text }) => storedRegistration.parse(text?.S ?? ""));
}
