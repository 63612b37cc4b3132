// A run of `watch`, from its start to its end. A verdict in the dialog leads straight on to the next incident.

import { here } from "../address.js";
import { getMany, timeZone, url } from "../api.js";
import { h, put, putIfChanged, putKeyed } from "../dom.js";
import { clock, eventS, plural } from "../format.js";
import { kinds, kindTone } from "../kinds.js";
import { empty, heading } from "../parts/controls.js";
import { cameraOptions, choiceFilter } from "../parts/filters.js";
import { incidentCard } from "../parts/incident-card.js";
import { openIncident } from "../parts/incident-dialog.js";
import { keepFresh } from "../parts/refresh.js";
import { run } from "../run.js";

const VIEWS = [
  ["", "All"],
  ["alarms", "Only alarms"],
];

/** The length of a camera's footage, with a mark for each incident. */
function track(name, incidents) {
  const { watched_s, is_unfinished } = run.cameras[name];
  const mark = ({ id, event, verdict, unix_s, last_unix_s }) => {
    const label = `${event.text}, ${clock(eventS(event))}`;
    const attributes = { class: verdict ? "judged" : kindTone(event.kind), title: label, "aria-label": label };
    const element = h("button", { ...attributes, tabindex: -1, onclick: () => openIncident(id) });
    const share = (seconds) => `${(100 * seconds) / (watched_s || 1)}%`;
    element.style.left = share(event.time_s - (eventS(event) - unix_s));
    element.style.width = share(last_unix_s - unix_s);
    return element;
  };
  const length = clock(watched_s) + (is_unfinished ? ", not watched to its end" : "");
  return h(
    "div",
    { class: "chart" },
    h("div", { class: "row apart" }, h("h2", {}, name), h("small", { class: is_unfinished && "fault" }, length)),
    h("div", { class: "track" }, incidents.map(mark)),
  );
}

export function reviewPage(signal) {
  const [view, camera] = [
    choiceFilter("Show", "show", () => refresh()),
    choiceFilter("Camera", "camera", () => refresh()),
  ];
  const [tracks, list] = [h("section", { class: "card stack" }), h("div", { "data-in-order": true })];
  const [progress, csv] = [
    h("p", { class: "tally", role: "status" }),
    h("a", { class: "button", download: true }, "Export CSV"),
  ];
  const start = h("button", {
    class: "primary",
    hidden: true,
    onclick: () => list.querySelector(".incident:not(.judged)").click(),
  });

  async function load(signal) {
    const { query } = here();
    const alarms = query.show === "alarms" ? Object.keys(kinds).filter((name) => kinds[name].is_alarm) : null;
    const filter = { camera: query.camera, kind: alarms };
    csv.href = url("/incidents.csv", { ...filter, tz: timeZone });
    const names = Object.keys(run.cameras).filter((name) => !query.camera || name === query.camera);
    const found = (await getMany("/incidents", filter, Infinity, signal)).reverse();
    const byCamera = names.map((name) => [name, found.filter(({ event }) => event.camera === name)]);
    const left = found.filter(({ verdict }) => !verdict).length;
    putIfChanged(tracks, byCamera, () => byCamera.map((pair) => track(...pair)));
    const cards = byCamera.flatMap(([, own]) => own).map((incident) => [incident, () => incidentCard(incident)]);
    list.className = cards.length ? "incidents" : "";
    putKeyed(list, cards.length ? cards : [[null, () => empty("No incidents", "Nothing in this footage matches.")]]);
    put(progress, `${found.length - left} of ${plural(found.length, "incident")} reviewed`);
    put(start, left === found.length ? "Start" : "Go on").hidden = !left;
  }

  const { fault, refresh } = keepFresh(load, signal);
  view.show(VIEWS);
  camera.show([["", "All"], ...cameraOptions({})]);
  return [
    heading(`Review ${run.name}`, csv, start),
    h("div", { class: "row filters" }, view.element, camera.element, progress),
    fault,
    tracks,
    list,
  ];
}
