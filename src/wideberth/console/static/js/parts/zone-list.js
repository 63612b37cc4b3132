// A camera's zones, with the buttons that arm and disarm them.

import { cameraPath, get, send } from "../api.js";
import { h, putIfChanged } from "../dom.js";
import { cameraHealth, onHealth } from "../feed.js";
import { clock, day } from "../format.js";
import { may } from "../session.js";
import { actionButton, chip, field, select } from "./controls.js";
import { ask } from "./dialogs.js";
import { keepFresh } from "./refresh.js";
import { scheduleWords } from "./schedule.js";

const LENGTHS = [
  [5, "5 minutes"],
  [15, "15 minutes"],
  [60, "1 hour"],
  [240, "4 hours"],
  [600, "10 hours"],
  [1440, "1 day"],
];

function disarm(name, zone) {
  const submit = ({ minutes }) => send("POST", `${cameraPath(name)}/disarm`, { zone, minutes: Number(minutes) });
  const length = field("For", select({ name: "minutes" }, LENGTHS, 15), "It then arms itself. Both are logged.");
  ask(`Disarm ${zone ?? "every zone"}`, "Disarm", submit, length);
}

function zoneRow(name, zone, schedule) {
  const [state, action] = [h("div", { class: "row" }), h("div", { hidden: !may("operator") })];
  const about = [h("h3", {}, zone), state, schedule && h("small", {}, scheduleWords(schedule))];
  const element = h("div", { class: "row apart" }, h("div", { class: "field" }, about), action);
  const arm = () => send("POST", `${cameraPath(name)}/arm`, { zone });

  function show({ status, occupancy, disarmed_until_unix_s: untilS }) {
    const until = untilS && `until ${day(untilS) === day(Date.now() / 1000) ? "" : `${day(untilS)}, `}${clock(untilS)}`;
    const note = until ?? (status === "disarmed" ? "by its schedule" : occupancy > 0 && `${occupancy} inside`);
    putIfChanged(state, [status, note], () => [chip(status, status), note && h("small", {}, note)]);
    putIfChanged(action, !untilS, () =>
      untilS
        ? actionButton({ class: "primary", "aria-label": `Arm ${zone}` }, arm, "Arm")
        : h("button", { "aria-label": `Disarm ${zone}`, onclick: () => disarm(name, zone) }, "Disarm"),
    );
  }

  return { element, show };
}

export function zoneList(name, signal) {
  const list = h("section", { class: "card stack" });
  let [rows, rules] = [[], {}];

  function show() {
    const zones = cameraHealth(name)?.zones ?? [];
    putIfChanged(
      list,
      zones.map((zone) => [zone.name, rules[zone.name]?.schedule]),
      () => {
        rows = zones.map((zone) => zoneRow(name, zone.name, rules[zone.name]?.schedule));
        const all =
          zones.length > 1 &&
          may("operator") &&
          h("button", { class: "plain", onclick: () => disarm(name) }, "Disarm all");
        return (
          zones.length > 0 && [
            h("div", { class: "row apart" }, h("h2", {}, "Zones"), all),
            rows.map((row) => row.element),
          ]
        );
      },
    );
    zones.forEach((zone, index) => rows[index].show(zone));
  }

  async function loadRules(loading) {
    rules = (await get(cameraPath(name), {}, loading)).settings.zones;
    show();
  }

  keepFresh(loadRules, signal, { soonMs: 5000 });
  onHealth(show, signal);
  return list;
}
