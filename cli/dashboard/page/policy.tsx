import type { PolicyView } from "../../../shared/contract/policy.ts";
import { byName, exact } from "../parts/format.ts";

type Field = [name: string, value: unknown];

const fieldsOf = (settings: object, prefix = ""): Field[] =>
  Object.entries(settings).flatMap(([name, value]): Field[] =>
    typeof value === "object" ? fieldsOf(value, `${prefix}${name}.`) : [[prefix + name, value]],
  );

const text = ([name, value]: Field): string => byName(name, value, exact);

const ORIGINS = { default: undefined, deployment: "deployment", api: "API" };

export function Policy({ view: { effective, origins, activeWindows } }: { view: PolicyView }) {
  const { windows = [], ...settings } = effective;
  const active = new Set(activeWindows.map((window) => JSON.stringify(window)));
  const originOf = ([name]: Field) => ORIGINS[origins[name] ?? "default"];
  const fields = fieldsOf(settings).sort((a, b) => Number(!originOf(a)) - Number(!originOf(b)));
  return (
    <div class="card policy">
      <dl>
        {fields.map((field) => (
          <div key={field[0]} class={originOf(field) && "set"}>
            <dt>{field[0]}</dt>
            <dd>
              {originOf(field) && <span class="tag">{originOf(field)}</span>} {text(field)}
            </dd>
          </div>
        ))}
      </dl>
      {windows.map((window, index) => {
        const { name = index + 1, ...values } = window;
        return (
          <p key={index} class="window">
            <b>Window {name}</b>{" "}
            {active.has(JSON.stringify(window)) && <span class="tag">active, overrides the above</span>}{" "}
            <span class="note">
              {fieldsOf(values)
                .map((field) => `${field[0]} ${text(field)}`)
                .join(" · ")}
            </span>
          </p>
        );
      })}
    </div>
  );
}
