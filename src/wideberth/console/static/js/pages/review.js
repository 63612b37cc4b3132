// A run of `watch`, from its start to its end. A verdict in the dialog leads straight on to the next incident.

import { here } from "../address.js";
import { get, getMany, timeZone, url } from "../api.js";
import { h, put, putIfChanged, putKeyed } from "../dom.js";
import { onEvent, onHealth } from "../feed.js";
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

/** The length of a camera's footage. `show` puts a mark on it for each incident. */
function track(name) {
  const { watched_s, is_unfinished } = run.cameras[name];
  const marks = h("div", { class: "track" });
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
  return {
    element: h(
      "div",
      { class: "chart" },
      h("div", { class: "row apart" }, h("h2", {}, name), h("small", { class: is_unfinished && "fault" }, length)),
      marks,
    ),
    show: (incidents) => putKeyed(marks, keyed(incidents, mark)),
  };
}

/** In a finished run only verdicts change, and with them which event an incident is shown by. */
const keyed = (incidents, build) =>
  incidents.map((incident) => [[incident.id, incident.verdict, incident.focus.event.id], () => build(incident)]);

/** Gives a function that fetches the incidents, oldest first. A night has thousands, so it asks only for what changed. */
function incidentCache(signal) {
  const changed = new Set();
  let [known, knownFor] = [null, null];
  onEvent(({ incident }) => (incident ? changed.add(incident) : (knownFor = null)), signal);
  onHealth(({ lost }) => lost && (knownFor = null), signal);

  return async (filter, signal) => {
    const [ids, isKnown] = [[...changed], known && knownFor === JSON.stringify(filter)];
    changed.clear();
    knownFor = JSON.stringify(filter);
    try {
      if (!isKnown) {
        known = null;
        const found = await getMany("/incidents", filter, Infinity, signal);
        known = new Map(found.reverse().map((incident) => [incident.id, incident]));
      }
      for (const id of ids.filter((id) => known.has(id))) known.set(id, await get(`/incidents/${id}`, {}, signal));
    } catch (error) {
      ids.forEach((id) => changed.add(id));
      throw error;
    }
    return [...known.values()];
  };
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

  const fetchIncidents = incidentCache(signal);
  const bars = new Map(Object.keys(run.cameras).map((name) => [name, track(name)]));

  async function load(signal) {
    const { query } = here();
    const alarms = query.show === "alarms" ? Object.keys(kinds).filter((name) => kinds[name].is_alarm) : null;
    const filter = { camera: query.camera, kind: alarms };
    csv.href = url("/incidents.csv", { ...filter, tz: timeZone });
    const names = Object.keys(run.cameras).filter((name) => !query.camera || name === query.camera);
    const found = await fetchIncidents(filter, signal);
    const byCamera = names.map((name) => [name, found.filter(({ event }) => event.camera === name)]);
    const left = found.filter(({ verdict }) => !verdict).length;
    putIfChanged(tracks, names, () => names.map((name) => bars.get(name).element));
    byCamera.forEach(([name, own]) => bars.get(name).show(own));
    const cards = byCamera.flatMap(([, own]) => keyed(own, incidentCard));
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
