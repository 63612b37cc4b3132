// Inputs that write straight into the plan. Each is named by its path there, so that a refusal can find it.

import { h } from "../dom.js";
import { checkbox, field, select } from "../parts/controls.js";
import { words } from "../format.js";

/** What each key is called, in its input and in a conflict. */
export const LABELS = {
  name: "Name",
  points: "Corners",
  classes: "Who counts",
  allow: "Let in without an alarm",
  alarm_on_entry: "Alarm when anyone enters",
  warn_seconds: "Warn this many seconds ahead",
  min_stay_seconds: "Ignore stays under (seconds)",
  loiter_seconds: "Alarm after a stay of (seconds)",
  down_seconds: "Alarm if someone lies for (seconds)",
  max_occupancy: "Most people allowed at once",
  sensitivity: "Sensitivity",
  schedule: "Armed",
  time_zone: "Time zone",
  alarm: "Alarm",
  ground: "Calibration",
  ground_rectangle: "Calibration",
  metres: "Metres from 5 to 6, and from 5 to 7",
  distancing: "Warn when people stand too close",
  min_metres: "Closer than (metres)",
  seconds: "For at least (seconds)",
  allow_companions: "Let companions walk together",
  near_miss: "Warn of collisions, and record near misses",
  ttc_seconds: "Seconds from a collision",
  pet_seconds: "Seconds apart on one spot",
  min_km_h: "Vehicles faster than (km/h)",
  blur_people: "Blur people in every picture and clip",
  tamper: "Warn if it is covered, turned or too dark",
  model: "Model",
  squeezed: "Its picture is squeezed",
  offline_seconds: "Offline after (seconds) without video",
  smallest_person_px: "Height of the smallest person who matters (pixels)",
};

export const nameOf = (path) => path.join("/");

/** An empty input gives null. */
export function numberInput(value, onValue, attributes = {}) {
  const oninput = ({ target }) => onValue(target.value === "" ? null : target.valueAsNumber);
  return h("input", { type: "number", step: "any", inputmode: "decimal", value, oninput, ...attributes });
}

/** Makers of labelled inputs, each for one key of what lies at `parent` in the plan. */
export function inputsAt(editor, ...parent) {
  const path = (key) => [...parent, key];
  const [read, name] = [(key) => editor.draft.get(path(key)), (key) => nameOf(path(key))];
  const write = (key, value) => editor.change(() => editor.draft.set(path(key), value));
  return {
    number: (key, attributes, help) =>
      field(
        LABELS[key],
        numberInput(read(key), (value) => editor.type(path(key), value), { name: name(key), min: 0, ...attributes }),
        help,
      ),
    text(key, attributes, help) {
      const oninput = ({ target }) => editor.type(path(key), target.value.trim());
      return field(LABELS[key], h("input", { name: name(key), value: read(key), oninput, ...attributes }), help);
    },
    tick: (key) =>
      checkbox(LABELS[key], {
        name: name(key),
        checked: read(key),
        onchange: ({ target }) => write(key, target.checked),
      }),
    choice(key, options, help) {
      const onchange = ({ target }) => editor.type(path(key), target.value || null);
      return field(LABELS[key], select({ name: name(key), onchange }, options, read(key) ?? ""), help);
    },
    /** For a list. `options` maps each possible item to its label. */
    ticks(key, options, legend = LABELS[key]) {
      const one = ([item, label]) => {
        const has = (other, isOn) => (other === item ? isOn : read(key).includes(other));
        const onchange = ({ target }) =>
          write(
            key,
            Object.keys(options).filter((other) => has(other, target.checked)),
          );
        return checkbox(label ?? words(item), { name: name(key), checked: read(key).includes(item), onchange });
      };
      return h("fieldset", {}, h("legend", {}, legend), h("div", { class: "ticks" }, Object.entries(options).map(one)));
    },
  };
}

/** With `present`, which the browser may know by another name. */
export const timeZones = (present) =>
  [...new Set([...Intl.supportedValuesOf("timeZone"), "UTC", present ?? "UTC"])]
    .sort()
    .map((zone) => [zone, words(zone)]);

const unfolded = new Set();

/** It stays as the user left it when the panel is built anew. */
export function folded(title, ...content) {
  const ontoggle = ({ target }) => unfolded[target.open ? "add" : "delete"](title);
  return h(
    "details",
    { open: unfolded.has(title), ontoggle },
    h("summary", {}, title),
    h("div", { class: "stack" }, content),
  );
}
