// A worker's part in a pool, as it is stored: its entry in the pool's ledger, and the lease in its own item.
import * as z from "zod";
import type { Lease } from "../../sharing/lease.ts";
import type { LedgerEntry, Reservation } from "../../sharing/ledger.ts";
import { type Fields, number, optionalNumber, storedType } from "./format.ts";

// Every renewal reads every entry, so they are stored as lists, without field names.
const holdingSchema = z.tuple([number, number, number]).transform(([want, ceiling, rate]) => ({ want, ceiling, rate }));

const reservationSchema = z
  .tuple([number, z.array(holdingSchema), z.array(z.string()).optional()])
  .transform(([until, holdings, shards]): Reservation => ({ until, holdings, shards }));

const packReservation = ({ until, holdings, shards }: Reservation) => [
  until,
  holdings.map(({ want, ceiling, rate }) => [want, ceiling, rate]),
  ...(shards ? [shards] : []),
];

/** The holder is the name of the attribute. */
export const storedLedgerEntry = storedType<Omit<LedgerEntry, "holder">>({
  schema: z.tuple([z.string()], reservationSchema).transform(([group, ...reservations]) => ({ group, reservations })),
  pack: ({ group, reservations }) => [group, ...reservations.map(packReservation)],
});

export const leaseSchema = z.object({
  pool: z.string(),
  terms: z.string(),
  rates: z.array(number),
  sufficed: z.boolean(),
  rank: optionalNumber,
  renewAt: number,
  until: number,
} satisfies Fields<Lease>);
