// Calibration, from people who walk or from measured points, and the rules that need it.

import { cameraPath, send } from "../api.js";
import { h, put } from "../dom.js";
import { capital } from "../format.js";
import { actionButton, checkbox, field } from "../parts/controls.js";
import { clearBeside, showBeside } from "../parts/field-faults.js";
import { icon } from "../parts/icons.js";
import { sidesOf } from "./editor.js";
import { folded, inputsAt, LABELS, nameOf, numberInput } from "./inputs.js";
import { AREA, mover } from "./plan.js";

const METHODS = { walking: "From people walking", measuring: "By measuring" };

function surveyWords({ ground, people, uncertainty, camera_height_m, problem, present }) {
  const height = present?.stature_m ? `${present.stature_m.toFixed(2)} m tall` : "walking above the horizon";
  return [
    ground
      ? h(
          "p",
          {},
          `Found from ${people} people who walked by. Nine in ten distances are right to within ` +
            `${Math.ceil(100 * uncertainty)}%, and the camera is ${camera_height_m.toFixed(1)} m up. Save to use it.`,
        )
      : h("p", { class: "fault", role: "alert" }, capital(problem)),
    present &&
      h("p", { class: "quiet" }, `By the saved calibration people are ${height}, which is ${present.verdict}.`),
  ];
}

function walking(editor) {
  const { hints, draft } = editor;
  const result = h("div", { class: "stack" }, hints.survey && surveyWords(hints.survey));
  const hint = (key, label, attributes) =>
    field(
      label,
      numberInput(hints[key], (value) => (hints[key] = value), { name: key, min: 0, ...attributes }),
    );

  async function find() {
    clearBeside(element);
    const [from, to] = mover(editor.plan, draft.base)(hints.ends ?? []);
    const length = to && { from, to, metres: hints.length };
    const body = { length, camera_height_m: hints.camera_height_m, stature_m: hints.stature_m, hours: 168 };
    try {
      hints.survey = await send("POST", `${cameraPath(draft.base.name)}/calibrate`, body);
    } catch (error) {
      if (error.isPassing) throw error;
      return showBeside(element, error) || put(result, surveyWords({ problem: error.message }));
    }
    const { ground, frame_size } = hints.survey;
    if (!ground) return editor.changed();
    const move = mover({ size: frame_size, rotate: draft.base.rotate }, editor.plan);
    editor.change((plan) => {
      [plan.ground, plan.ground_rectangle] = [
        ground.map(({ pixel, metres }) => ({ pixel: move(pixel), metres })),
        null,
      ];
    });
  }

  function onchange({ target }) {
    hints.ends = target.checked ? [] : null;
    editor.changed();
  }

  const element = h(
    "div",
    { class: "stack" },
    h("p", { class: "quiet" }, "The people whom it has seen this week give the scale. Nothing has to be measured."),
    folded(
      "Add what you know, to be more exact",
      hint("camera_height_m", "The camera's height above the ground (metres)"),
      hint("stature_m", "People's mean height here (metres)", { placeholder: "usual" }),
      checkbox("I know a length on the ground", { checked: !!hints.ends, onchange }),
      hints.ends && hint("length", "Metres between its two ends"),
    ),
    actionButton({ class: "primary" }, find, "Find the metres"),
    result,
  );
  return element;
}

function pointRows(editor, onType) {
  return editor.plan.ground.map(({ metres }, index) => {
    const input = (axis) => {
      const path = ["ground", index, "metres", axis];
      const onValue = (value) => {
        editor.type(path, value);
        onType();
      };
      return numberInput(metres[axis], onValue, {
        name: nameOf(path),
        inputmode: null, // a phone's decimal keys have no minus
        placeholder: `${"xy"[axis]} (m)`,
        "aria-label": `Point ${index + 1}, ${"xy"[axis]} in metres`,
      });
    };
    const remove = h(
      "button",
      { class: "plain", "aria-label": `Remove point ${index + 1}`, onclick: () => editor.removeCorner(index) },
      icon("close"),
    );
    return h("div", { class: "row point" }, h("b", {}, index + 1), input(0), input(1), remove);
  });
}

/** The usual case is four corners of something rectangular, such as a parking bay, whose sides can be measured. */
function measuring(editor) {
  const { ground, ground_rectangle } = editor.plan;
  const clear = () => editor.change((plan) => (plan.ground = plan.ground_rectangle = null));
  const again = h("button", { onclick: clear }, "Start again");
  if (ground_rectangle) return [inputsAt(editor, "ground_rectangle").number("metres"), again];
  const [sides, rows] = [h("div", { class: "row" }), h("div", { class: "stack shape-list" })];

  function showSides() {
    const lengths = sidesOf(ground) ?? [null, null];
    const side = (axis, label) => {
      const onValue = (value) => {
        lengths[axis] = value;
        const [across, along] = lengths;
        // With a side missing the points have no metres, so the old ones cannot be saved by mistake.
        const corners =
          across > 0 && along > 0
            ? [
                [0, 0],
                [across, 0],
                [across, along],
                [0, along],
              ]
            : [];
        editor.draft.remember(`side ${axis}`);
        ground.forEach((point, index) => (point.metres = corners[index] ?? [null, null]));
        put(rows, pointRows(editor, showSides));
        editor.moved();
      };
      return field(label, numberInput(lengths[axis], onValue, { name: `side ${axis}`, min: 0 }));
    };
    put(sides, side(0, "Metres from 1 to 2"), side(1, "Metres from 2 to 3"));
  }

  showSides();
  return [
    !(ground?.length >= 4) &&
      h(
        "p",
        { class: "quiet" },
        "Click a rectangle's four corners on flat ground, or any points whose places you know.",
      ),
    ground?.length === 4 && [h("h3", {}, "If they are a rectangle's corners"), sides],
    ground && [h("h3", {}, "Each point's place, in metres"), put(rows, pointRows(editor, showSides)), again],
  ];
}

function rulesInMetres(editor) {
  const { plan, draft } = editor;
  const rule = (key, build) => {
    const onchange = ({ target }) => editor.change(() => draft.switchRule(key, target.checked, {}));
    return [
      checkbox(LABELS[key], { name: key, checked: !!plan[key], onchange }),
      plan[key] && build(inputsAt(editor, key)),
    ];
  };
  const area = () => {
    editor.show("shapes");
    if (plan.shapes[AREA]) editor.select(AREA);
    else editor.begin(AREA);
  };
  const hasNone = (one) => !Object.values(one.shapes).some(({ kind }) => ["zones", "lines"].includes(kind));
  const wasBare = hasNone(draft.base) && !draft.base.distancing && !draft.base.near_miss;
  return h(
    "section",
    { class: "card stack" },
    rule("distancing", (input) => [
      h(
        "div",
        { class: "row" },
        input.number("min_metres", { placeholder: 2 }),
        input.number("seconds", { placeholder: 1 }),
      ),
      input.tick("allow_companions"),
      h("button", { onclick: area }, plan.shapes[AREA] ? "Show its area" : "Limit it to an area"),
    ]),
    rule("near_miss", (input) => [
      h("small", {}, "It is a near miss if a vehicle and a person come within either of these."),
      h(
        "div",
        { class: "row" },
        input.number("ttc_seconds", { placeholder: 1.5 }),
        input.number("pet_seconds", { placeholder: 5 }),
      ),
      h(
        "div",
        { class: "row" },
        input.number("warn_seconds", { placeholder: 2 }),
        input.number("min_km_h", { placeholder: 5 }),
      ),
    ]),
    wasBare &&
      hasNone(plan) &&
      (plan.distancing || plan.near_miss) &&
      h("small", {}, "The whole picture goes on alarming, as the zone “picture”. Once saved, it can be deleted."),
  );
}

export function gridVerdict({ grid, gridFault, plan }) {
  if (!grid) return gridFault && h("p", { class: "fault" }, capital(gridFault));
  const error =
    plan.ground?.length > 4 && grid.fit_error_m != null && ` The points fit within ${grid.fit_error_m.toFixed(2)} m.`;
  return h("p", {}, `Each square is ${grid.step_m} m across, and should look square on the ground.`, error);
}

export function groundPanel(editor, verdict) {
  const { plan, draft } = editor;
  const method = ([id, label]) => {
    const onclick = () => {
      editor.method = id;
      editor.select(null);
    };
    return h("button", { "aria-pressed": String(editor.method === id), onclick }, label);
  };
  return [
    h(
      "section",
      { class: "card stack" },
      h("div", { class: "row tabs" }, Object.entries(METHODS).map(method)),
      editor.method === "walking" ? walking(editor) : measuring(editor),
      verdict,
    ),
    (draft.isCalibrated || plan.distancing || plan.near_miss) && rulesInMetres(editor),
  ];
}
