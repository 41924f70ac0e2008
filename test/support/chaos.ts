// Drives API instances and workers through every fault at once, and records each promise that is broken.
import { setTimeout as sleep } from "node:timers/promises";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { seededRandom } from "../../shared/simulation/random.ts";
import { consumer, startCluster } from "./cluster.ts";
import { reportHolder } from "./holding-consumer.ts";

const BUDGET = 6000;
const GROUP_CAP = 1500;
const CAPACITY = 4000;
const POLICIES = {
  capped: { maxRatePerGroup: GROUP_CAP },
  budgeted: { budget: "database" },
  both: { budget: "database", maxRatePerGroup: GROUP_CAP, priority: 1 },
  free: {},
};
const POOLS = [
  { groups: ["capped"], cap: GROUP_CAP },
  { groups: ["both"], cap: GROUP_CAP },
  { groups: ["budgeted", "both"], cap: BUDGET },
];
const DYNAMODB_FAULTS = ["drop", "throttle", "lose-answer", "repeat", "late", "delay"];
const CALM_SECONDS = 50;

export async function runChaos({ seed, operations, workersPerGroup }) {
  const random = seededRandom(seed);
  const cluster = await startCluster({ size: 3, skewsMs: [-900, 0, 900] });
  const { clock, proxy } = cluster;
  const broken = [];
  const tally = { operations: 0, counted: 0, held: 0, unavailable: 0, faults: 0 };
  const everyone = [];
  let isCalm = false;
  let deadInstance;

  const hire = (group) => {
    const worker = consumer(cluster.group(group), `w${everyone.length}`, { clock, capacity: CAPACITY, shards: 3 });
    // Every other worker holds its reports, and so sends many in one request.
    const holder = everyone.length % 2 === 1 ? reportHolder(clock) : undefined;
    everyone.push(Object.assign(worker, { group, holder, grants: [], counted: new Set(), answered: new Set() }));
    return worker;
  };

  async function send(worker, report) {
    const sentAt = clock.now();
    const { status, body } = await cluster.call("POST", `${cluster.group(worker.group).path}/reports`, report);
    tally.operations++;
    if (status === 503) return void tally.unavailable++;
    if (status !== 200) return void broken.push(`${worker.name} was answered ${status}: ${body.detail}`);
    if (![body.rate, body.maxRecords, body.fallbackRate].every(Number.isFinite))
      broken.push(`${worker.name} got an infinite limit`);
    // Every answer counts until it expires, since the worker may not have heard the next.
    worker.grants.push({ rate: body.rate, until: sentAt + body.validForMs });
    if (body.counted && report.records > 0) {
      if (worker.counted.has(report.completedAt))
        broken.push(`a report of ${worker.name} was answered "counted" twice`);
      worker.counted.add(report.completedAt);
      tally.counted++;
    }
    for (const { records, completedAt } of report.earlier ? [...report.earlier, report] : []) {
      if (records > 0) worker.answered.add(completedAt);
    }
    tally.held += report.earlier?.length ?? 0;
    if (!isCalm && random.chance(0.05)) return;
    worker.limits = body;
    if (report === worker.lastReport) worker.holder?.answered();
  }

  /** Returns the worker that goes on in this one's place. */
  async function act(worker) {
    if (!isCalm && random.chance(0.01)) {
      if (random.chance(0.5)) return hire(worker.group);
      worker.grants = [];
      await cluster.call("DELETE", `${cluster.group(worker.group).path}/workers?worker=${worker.name}`);
      worker.limits = undefined;
      return worker;
    }
    const report = worker.holder ? worker.holder.add(worker.nextReport(), worker.limits) : worker.nextReport();
    if (!report) return worker;
    const extras = isCalm
      ? []
      : [random.chance(0.1) && report, random.chance(0.05) && worker.lastReport].filter(Boolean);
    worker.lastReport = report;
    await Promise.all([report, ...extras].map((each) => send(worker, each)));
    return worker;
  }

  function checkCaps() {
    for (const worker of everyone) worker.grants = worker.grants.filter(({ until }) => until > clock.now());
    for (const { groups, cap } of POOLS) {
      const members = everyone.filter(({ group }) => groups.includes(group));
      const granted = sumBy(members, ({ grants }) =>
        Math.max(
          0,
          maxBy(grants, ({ rate }) => rate),
        ),
      );
      if (granted > cap + 1e-6) broken.push(`${groups} hold ${granted} of ${cap}`);
    }
  }

  async function checkHistory({ name, group, counted, answered }) {
    const { batches } = await cluster.group(group).get(`history?worker=${name}&limit=10000`);
    const kept = new Set(batches.map(({ completedAt }) => completedAt));
    if (kept.size < batches.length) broken.push(`the history of ${name} holds a batch twice`);
    if ([...counted, ...answered].some((completedAt) => !kept.has(completedAt)))
      broken.push(`a counted batch of ${name} is lost`);
  }

  try {
    await cluster.ok("PUT", "/v1/budgets/database", { rate: BUDGET });
    for (const [group, policy] of Object.entries(POLICIES))
      await cluster.group(group).setPolicy({ ...policy, retainedBatches: 10_000 });
    const workers = Object.keys(POLICIES).flatMap((group) =>
      Array.from({ length: workersPerGroup }, () => hire(group)),
    );
    async function second() {
      clock.advance(1000);
      // A few at a time: the faults should be the ones injected, not those of an overloaded machine.
      const queue = workers.entries();
      const lane = async () => {
        for (const [index, worker] of queue) workers[index] = await act(worker);
      };
      await Promise.all(Array.from({ length: 12 }, lane));
      checkCaps();
    }

    proxy.fault = async (call) => {
      if (random.chance(0.002)) deadInstance = `instance-${random.pick([0, 1, 2])}`;
      if (call.headers["user-agent"].includes(deadInstance)) return "drop";
      const fault = random.chance(0.15) ? random.pick(DYNAMODB_FAULTS) : undefined;
      if (fault) tally.faults++;
      return fault === "delay" ? sleep(random.between(0, 20)) : fault;
    };
    while (tally.operations < operations) {
      await Promise.all([second(), random.chance(0.2) && proxy.deliverLate()]);
      deadInstance = undefined;
      proxy.calls.length = 0;
    }

    isCalm = true;
    proxy.fault = () => undefined;
    await proxy.deliverLate();
    for (let calm = 0; calm < CALM_SECONDS; calm++) await second();
    for (const worker of everyone) await checkHistory(worker);
    const rateOf = (groups) => sumBy(workers, ({ group, limits }) => (groups.includes(group) ? limits.rate : 0));
    const handedOut = Math.min(...POOLS.map(({ groups, cap }) => rateOf(groups) / cap));
    return { ...tally, broken, handedOut, utilization: rateOf(["free"]) / (workersPerGroup * CAPACITY) };
  } finally {
    await cluster.close();
  }
}
