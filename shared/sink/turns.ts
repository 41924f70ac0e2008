// Workers that ignore their slots can begin so close together that a pool of connections refuses some, at any cap.
// They then take turns: each reads twice its share in every second interval. Neighbours in time get different turns.
import { maxBy } from "../numbers.ts";
import { SINK } from "./constants.ts";
import type { Member } from "./member.ts";
import type { Capped } from "./search.ts";
import type { Peer } from "./survey.ts";

/** Where in its interval the worker's last batch began, from 0 to 1. */
export const startPhase = ({ startedAt }: Member, intervalMs: number): number => (startedAt % intervalMs) / intervalMs;

/** The workers that get the second of the two turns. There are none if the fleet is not to take turns. */
export function dealTurns({ phase, failingRate, kept, uncapped }: Capped, cap: number, peers: Peer[]): Peer[] {
  // A batch of twice the size must still fit its interval, and is no help against a timeout.
  const haveRoom = (kept.inFlight * cap) / kept.cap < SINK.turns.mostBusy * peers.length && !uncapped.isCrowded;
  const usualMs = maxBy(peers, ({ member }) => member.usualMs);
  const areRefused = peers.some(({ member: { failedMs = Infinity } }) => failedMs < usualMs / 2);
  const collide = failingRate && areRefused && uncapped.inFlight > SINK.leastInFlight;
  if (phase === "rest" || !haveRoom || !collide) return [];
  const starts = peers
    .map((peer) => ({ peer, at: startPhase(peer.member, peer.intervalMs) }))
    .sort((a, b) => a.at - b.at);
  const gaps = starts.map(({ at }, index) => (starts[index + 1]?.at ?? 1 + (starts[0]?.at ?? 0)) - at);
  const keepSlots = maxBy(gaps, (gap) => gap) < SINK.turns.widestGap / peers.length;
  // Workers hear of a new deal at different times, and collide meanwhile. So most keep the turn that they have.
  const changing = starts.filter(({ peer, at }, index) => Math.round((peer.member.plan?.turnAt ?? 0) - at + index) % 2);
  const second = changing.length > peers.length / 2 ? 0 : 1;
  return keepSlots ? [] : starts.filter((_, index) => index % 2 === second).map(({ peer }) => peer);
}

/** Whether the worker's next batch is its turn. Those begin `turnAt` intervals into each pair of intervals. */
export function isOnTurn(turnAt: number, { startedAt }: Member, now: number, intervalMs: number): boolean {
  const nextStart = Math.max(now, startedAt + intervalMs);
  return Math.round(nextStart / intervalMs - turnAt) % 2 === 0;
}
