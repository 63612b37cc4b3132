// The list of shapes, and the rules of the one that is selected.

import { h } from "../dom.js";
import { capital, words } from "../format.js";
import { chip } from "../parts/controls.js";
import { scheduleWords } from "../parts/schedule.js";
import { trialButton } from "../parts/trial.js";
import { folded, inputsAt } from "./inputs.js";
import { AREA, kindOf, mover, shapeKeys, turnedSize } from "./plan.js";
import { schedulePanel } from "./schedule-panel.js";

const CLASSES = { person: "People", vehicle: "Vehicles" };
const SENSITIVITIES = [
  ["low", "Low: only clear sightings"],
  ["normal", "Normal"],
  ["high", "High: doubtful sightings too"],
];
const ALARMS = [
  ["never", "Never: only count"],
  ["both", "Either way"],
  ["left_to_right", "From left to right"],
  ["right_to_left", "From right to left"],
];

function zoneRules(editor, input) {
  const { shape, draft } = editor;
  const crowd = input.number(
    "max_occupancy",
    { placeholder: "no limit", step: 1 },
    "For a limit alone, leave the box above unticked.",
  );
  const entry = input.tick("alarm_on_entry");
  // Whoever allows five people does not mean the first of them to sound the siren.
  let hadLimit = shape.max_occupancy > 0;
  crowd.addEventListener("input", () => {
    if (hadLimit === shape.max_occupancy > 0) return;
    hadLimit = !hadLimit;
    if (hadLimit || !shape.loiter_seconds) shape.alarm_on_entry = entry.firstChild.checked = !hadLimit;
    editor.moved();
  });
  const allowable = [...new Set([...draft.stored.allowable, ...shape.allow])].map((name) => [
    name,
    name === "rider" ? "Riders of bicycles and motorcycles" : capital(words(name)),
  ]);
  return [
    entry,
    crowd,
    input.number("loiter_seconds", { placeholder: "never" }),
    input.ticks("classes", CLASSES),
    schedulePanel(editor),
    folded(
      "More rules",
      input.number("warn_seconds", { placeholder: 2, max: 30 }, "0 switches warnings off."),
      input.number("min_stay_seconds", { placeholder: 0 }),
      input.number("down_seconds", { placeholder: 5 }, "0 switches it off."),
      input.choice("sensitivity", SENSITIVITIES),
      input.ticks("allow", Object.fromEntries(allowable)),
    ),
  ];
}

const lineRules = (_, input) => [
  input.choice("alarm", ALARMS, "Left and right are those of someone who looks along the arrow."),
  input.ticks("classes", CLASSES),
];

/** The past was seen as the camera is saved, however the plan has been turned since. */
function forTrial({ shape, plan, draft: { base } }) {
  const size = turnedSize(plan, base.rotate);
  const points = mover(plan, { size, rotate: base.rotate })(shape.points);
  return { name: shape.name, frame_size: size, [shape.kind.slice(0, -1)]: shapeKeys({ ...shape, points }) };
}

function details(editor) {
  const { kind } = editor.shape;
  const [input, rules] = [inputsAt(editor, "shapes", editor.selected), { zones: zoneRules, lines: lineRules }[kind]];
  return h(
    "section",
    { class: "card stack" },
    kind !== AREA && input.text("name", { maxlength: 100 }),
    rules?.(editor, input),
    h(
      "div",
      { class: "row apart" },
      rules && trialButton(editor.draft.base.name, () => forTrial(editor)),
      h("button", { class: "danger", onclick: () => editor.removeShape() }, "Delete"),
    ),
  );
}

/** What sets a shape apart from the usual one of its kind. */
const summary = (shape) =>
  [
    shape.alarm_on_entry === false && "No alarm on entry",
    shape.max_occupancy != null && `At most ${shape.max_occupancy}`,
    shape.alarm && shape.alarm !== "never" && `Alarms ${shape.alarm === "both" ? "either way" : words(shape.alarm)}`,
    shape.schedule && scheduleWords(shape.schedule),
  ]
    .filter(Boolean)
    .join(". ");

/** It follows what is typed in the details, so it is kept apart from them. */
export function shapeList(editor) {
  const { shapes, distancing, near_miss } = editor.plan;
  const item = ([id, shape]) =>
    h(
      "button",
      { "aria-pressed": String(id === editor.selected), onclick: () => editor.select(id) },
      h("span", {}, shape.name),
      chip(shape.kind, kindOf(shape.kind).label),
      h("small", {}, summary(shape)),
    );
  const hasRules =
    distancing || near_miss || Object.values(shapes).some(({ kind }) => ["zones", "lines"].includes(kind));
  return [
    !hasRules &&
      h(
        "p",
        { class: "quiet" },
        "Draw a zone where nobody should be. With no zone and no line, the whole picture is the zone.",
      ),
    Object.entries(shapes).map(item),
  ];
}

export const shapesPanel = (editor, list) => [editor.shape && details(editor), list];
