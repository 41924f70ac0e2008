// A worker's part in a pool, as it is stored: its entry in the pool's ledger, and the lease in its own item.
import * as z from "zod";
import type { GuardShare, Lease } from "../../sharing/lease.ts";
import type { LedgerEntry, Reservation } from "../../sharing/ledger.ts";
import { type Fields, number, optionalFlag, optionalNumber, storedType } from "./format.ts";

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
  schema: z
    .tuple([z.string(), number, number], reservationSchema)
    .transform(([group, priority, reads, ...reservations]) => ({ group, priority, reads, reservations })),
  pack: ({ group, priority, reads, reservations }) => [group, priority, reads, ...reservations.map(packReservation)],
  upgrades: { 2: (content) => z.array(z.unknown()).parse(content).toSpliced(1, 0, 0, 0) },
});

export const leaseSchema = z.object({
  pool: z.string(),
  terms: z.string(),
  rates: z.array(number),
  sufficed: z.boolean(),
  guard: z.object({ name: z.string(), rate: number, isWaived: optionalFlag } satisfies Fields<GuardShare>).optional(),
  readsAhead: optionalNumber,
  rank: optionalNumber,
  renewAt: number,
  until: number,
} satisfies Fields<Lease>);
