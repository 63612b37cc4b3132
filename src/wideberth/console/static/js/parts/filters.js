// A page's filters. Their values live in its address.

import { here, setQuery } from "../address.js";
import { h, putIfChanged } from "../dom.js";
import { health } from "../feed.js";
import { localText, PERIODS, span } from "../period.js";
import { run } from "../run.js";
import { field, select } from "./controls.js";

/** A filter with `element` and `show(options)`, which is given [value, label] pairs. The first is the default. */
export function choiceFilter(label, key, changed) {
  const input = select({ onchange: () => changed(setQuery({ [key]: input.value })) }, []);

  function show(options) {
    const wanted = here().query[key];
    // A link may name something that is not on offer. To show "All" in its place would be a lie.
    const all = !wanted || options.some(([value]) => value === wanted) ? options : [...options, [wanted, wanted]];
    putIfChanged(input, all, () => all.map(([value, text]) => h("option", { value }, text)));
    input.value = wanted ?? all[0]?.[0];
  }

  return { element: field(label, input), input, show };
}

/** `places` is what /api/places gave: those that are gone still have a history. */
export function cameraOptions(places) {
  const present = run ? Object.keys(run.cameras) : health.cameras.map(({ name }) => name);
  const gone = Object.keys(places).filter((name) => !present.includes(name));
  return [...present.map((name) => [name, name]), ...gone.map((name) => [name, `${name} (removed)`])];
}

/** `names` are keys of PERIODS, and the first is the default. */
export function periodFilter(names, changed) {
  const input = (key, type) =>
    h("input", { type, max: "9999-12-31", onchange: ({ target }) => change({ [key]: target.value }) });
  const inputs = {
    day: input("day", "date"),
    from: input("from", "datetime-local"),
    to: input("to", "datetime-local"),
  };
  const fields = { day: field("Day", inputs.day), from: field("From", inputs.from), to: field("To", inputs.to) };
  const period = select(
    { onchange: () => change({ period: period.value, ...startingPoint() }) },
    names.map((name) => [name, PERIODS[name][0]]),
  );

  /** Dates that are typed in start from those that were on show. */
  function startingPoint() {
    const [shown, today] = [span(here().query, names[0]), span({}, "today")];
    const [from, to] = [localText(shown.since ?? today.since), localText(shown.until ?? today.until)];
    const typed = { day: { day: from.slice(0, 10) }, range: { from, to } }[period.value];
    return { day: null, from: null, to: null, ...typed };
  }

  function change(values) {
    setQuery(values);
    show();
    changed();
  }

  function show() {
    const { query } = here();
    period.value = names.includes(query.period) ? query.period : names[0];
    for (const [key, one] of Object.entries(inputs)) {
      fields[key].hidden = period.value !== (key === "day" ? "day" : "range");
      if (one !== document.activeElement) one.value = query[key] ?? "";
    }
  }

  show();
  return [field("Period", period), Object.values(fields)];
}
