// The policy as it applies now, with where each value was set.
import type { PolicyView, Window } from "../../../shared/contract/policy.ts";
import { type Field, flattenFields } from "../../../shared/fields.ts";
import { EXACT, formatField } from "../parts/format.ts";

const fieldText = ([name, value]: Field): string => formatField(name, value, EXACT);

const ORIGINS = { default: undefined, deployment: "deployment", api: "API" };

/** The fields that say when a window applies. Its others replace the policy's. */
const SCHEDULE = /^(name|from|until|recurring\.)/;

interface NamedWindow {
  title: string;
  isActive: boolean;
  fields: Field[];
}

function nameWindows({ effective, activeWindows }: PolicyView): NamedWindow[] {
  const active = new Set(activeWindows.map((window) => JSON.stringify(window)));
  return (effective.windows ?? []).map((window: Window, index) => ({
    title: `window ${window.name ?? index + 1}`,
    isActive: active.has(JSON.stringify(window)),
    fields: flattenFields(window).filter(([name]) => name !== "name"),
  }));
}

interface Setting {
  field: Field;
  /** Missing for a default. */
  origin?: string;
  /** The value that a window has replaced. */
  otherwise?: Field;
}

/** Where active windows overlap, the later in the list wins. */
function settingsInForce({ effective: { windows: _, ...policy }, origins }: PolicyView, windows: NamedWindow[]) {
  const usual = new Map(flattenFields(policy).map((field) => [field[0], field]));
  const settings = new Map<string, Setting>();
  for (const [name, field] of usual) settings.set(name, { field, origin: ORIGINS[origins[name] ?? "default"] });
  for (const { title, fields } of windows.filter(({ isActive }) => isActive)) {
    const origin = `${title}, ${ORIGINS[origins.windows ?? "api"]}`;
    for (const field of fields.filter(([name]) => !SCHEDULE.test(name))) {
      settings.set(field[0], { field, origin, otherwise: usual.get(field[0]) });
    }
  }
  return [...settings.values()];
}

const Settings = ({ settings }: { settings: Setting[] }) => (
  <dl>
    {settings.map(({ field, origin, otherwise }) => (
      <div key={field[0]} class={origin && "set"}>
        <dt>{field[0]}</dt>
        <dd>
          {origin && <span class="tag">{origin}</span>} {fieldText(field)}
          {otherwise && <span class="note line">{fieldText(otherwise)} outside windows</span>}
        </dd>
      </div>
    ))}
  </dl>
);

export function Policy({ view, now }: { view: PolicyView; now: number }) {
  const windows = nameWindows(view);
  const hasEnded = ({ field: [name, value] }: Setting) => name === "alarms.mutedUntil" && Number(value) <= now;
  const settings = settingsInForce(view, windows).filter((setting) => !hasEnded(setting));
  const set = settings.filter(({ origin }) => origin);
  return (
    <div class="card policy">
      {set.length > 0 && <Settings settings={set} />}
      {windows.map(({ title, isActive, fields }, index) => (
        <p key={index} class="window">
          <b>{title}</b> {isActive && <span class="tag">active</span>}{" "}
          <span class="note">{fields.map((field) => `${field[0]} ${fieldText(field)}`).join(" · ")}</span>
        </p>
      ))}
      <Settings settings={settings.filter(({ origin }) => !origin)} />
    </div>
  );
}
