// When a zone is armed.

import { timeZone } from "../api.js";
import { h, put } from "../dom.js";
import { capital } from "../format.js";
import { field, select } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { DAYS, weekPicture } from "../parts/schedule.js";
import { inputsAt, LABELS, nameOf, timeZones } from "./inputs.js";

const newPeriod = (index) =>
  index ? { days: DAYS.slice(5), from: "00:00", to: "24:00" } : { days: DAYS.slice(0, 5), from: "18:00", to: "07:00" };

/** Of zones that were set to be always armed, in case that was a slip. */
const setAside = new Map();

export function schedulePanel(editor) {
  const path = ["shapes", editor.selected, "schedule"];
  const { schedule } = editor.shape;
  const week = h("div", {}, schedule && weekPicture(schedule));

  function onchange({ target }) {
    if (schedule) setAside.set(editor.selected, schedule);
    const weekly = setAside.get(editor.selected) ?? { time_zone: timeZone, armed: [newPeriod(0)] };
    editor.change(() => editor.draft.set(path, target.value ? structuredClone(weekly) : null));
  }

  function periodFields(period, index) {
    const at = [...path, "armed", index];
    const clock = (key, label) => {
      // A clock's input has no 24:00, and an end at midnight is always the day's end.
      function oninput({ target }) {
        editor.type([...at, key], key === "to" && target.value === "00:00" ? "24:00" : target.value);
        put(week, weekPicture(schedule));
      }

      const value = period[key].replace("24:00", "00:00");
      return field(label, h("input", { type: "time", name: nameOf([...at, key]), value, oninput }));
    };
    const onclick = () => editor.change(() => schedule.armed.splice(index, 1));
    return h(
      "div",
      { class: "stack period" },
      inputsAt(editor, ...at).ticks("days", Object.fromEntries(DAYS.map((day) => [day, capital(day)])), "Days"),
      h(
        "div",
        { class: "row" },
        clock("from", "From"),
        clock("to", "To"),
        schedule.armed.length > 1 &&
          h("button", { class: "plain", "aria-label": `Remove period ${index + 1}`, onclick }, icon("close")),
      ),
    );
  }

  const add = () => editor.change(() => schedule.armed.push(newPeriod(schedule.armed.length)));
  const options = [
    ["", "Always"],
    ["weekly", "By a weekly schedule"],
  ];
  return [
    field(LABELS.schedule, select({ name: nameOf(path), onchange }, options, schedule ? "weekly" : "")),
    schedule && [
      week,
      schedule.armed.map(periodFields),
      h("button", { onclick: add }, icon("add"), "Add a period"),
      inputsAt(editor, ...path).choice("time_zone", timeZones(schedule.time_zone)),
    ],
  ];
}
