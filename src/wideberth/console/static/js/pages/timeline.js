import { here, setQuery } from "../address.js";
import { get, getMany, send, timeZone, url } from "../api.js";
import { h, putKeyed } from "../dom.js";
import { health } from "../feed.js";
import { clock, day, eventS, words } from "../format.js";
import { kindName, kindsThat, kindTone } from "../kinds.js";
import { chip, empty, heading } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { cameraOptions, choiceFilter, periodFilter } from "../parts/filters.js";
import { incidentCard } from "../parts/incident-card.js";
import { openIncident } from "../parts/incident-dialog.js";
import { keepFresh } from "../parts/refresh.js";
import { reportLink } from "../parts/report-link.js";
import { PERIODS, span } from "../period.js";
import { may } from "../session.js";

const PAGE = 48;
const VIEWS = [
  ["", "Incidents"],
  ["open", "Not acknowledged"],
  ["events", "Every event"],
];

function logLine(event) {
  const cells = [
    h("small", {}, clock(eventS(event))),
    chip(kindTone(event.kind), words(event.kind)),
    h("span", { class: "quiet" }, event.camera),
    h("span", {}, event.text, event.by && h("small", {}, ` · by ${event.by}`)),
  ];
  return event.incident
    ? h("button", { class: "log", onclick: () => openIncident(event.incident, event.id) }, cells)
    : h("div", { class: "log" }, cells);
}

/** As `putKeyed` takes them. */
function underDays(items, unixS, build) {
  const days = items.map((item) => day(unixS(item)));
  return items.flatMap((item, index) => [
    ...(days[index] === days[index - 1] ? [] : [[[days[index], index], () => h("h2", { class: "day" }, days[index])]]),
    [item, () => build(item)],
  ]);
}

/** What the address asks for, in the API's terms. The list, its CSV and "Acknowledge all" all use this. */
function wanted() {
  const { query } = here();
  const { camera, place, kind, show } = query;
  const path = show === "events" ? "/events" : "/incidents";
  return { path, filter: { camera, place, kind, ...span(query, "any"), only_open: show === "open" || null } };
}

function acknowledgeAll() {
  const { only_open, ...filter } = wanted().filter;
  const until = Math.min(filter.until ?? Infinity, health.unix_s); // what happens from now on has not been seen
  const submit = () => send("POST", "/incidents/acknowledge", undefined, { ...filter, until });
  const text = "Everything up to now that matches the filters is marked as seen.";
  ask("Acknowledge all", "Acknowledge all", submit, h("p", {}, text));
}

export function timelinePage(signal) {
  const [view, camera, place, kind] = Object.entries({
    Show: "show",
    Camera: "camera",
    Zone: "place",
    Kind: "kind",
  }).map(([label, key]) => choiceFilter(label, key, refilter));
  const list = h("div", { class: "incidents" });
  const [csv, report] = [h("a", { class: "button", download: true }, "Export CSV"), reportLink()];
  const older = h("button", { hidden: true, onclick: showOlder }, "Show older");
  const all = may("operator") && h("button", { onclick: acknowledgeAll }, "Acknowledge all");
  const count = () => Math.max(Number.parseInt(here().query.count) || 0, PAGE);
  let places = {};

  function showFilters() {
    const { query } = here();
    const present = health.cameras.map(({ name, zones }) => [name, zones.map((zone) => zone.name)]);
    const chosen = [...present, ...Object.entries(places)].filter(([name]) => !query.camera || name === query.camera);
    const kinds = kindsThat((one) => query.show === "events" || one.opens_incident);
    view.show(VIEWS);
    camera.show([["", "All"], ...cameraOptions(places)]);
    place.show([["", "All"], ...[...new Set(chosen.flatMap(([, names]) => names))].map((name) => [name, name])]);
    kind.show([["", "Any"], ...kinds.map((name) => [name, kindName(name)])]);
  }

  async function load(signal) {
    const { path, filter } = wanted();
    csv.href = url(`${path}.csv`, { ...filter, tz: timeZone });
    report.show(filter);
    const [known, found] = await Promise.all([get("/places", {}, signal), getMany(path, filter, count() + 1, signal)]);
    const items = found.slice(0, count());
    places = known;
    showFilters();
    older.hidden = found.length === items.length;
    list.className = items.length ? "incidents" : "stack";
    const isBackwards = filter.since && filter.until && filter.until <= filter.since;
    const why = isBackwards ? "The period ends before it starts." : "No event matches these filters.";
    const rows =
      path === "/events"
        ? underDays(items, eventS, logLine)
        : underDays(items, (incident) => eventS(incident.focus.event), incidentCard);
    putKeyed(list, items.length ? rows : [[why, () => empty("Nothing here", why)]]);
  }

  function showOlder() {
    setQuery({ count: count() + PAGE });
    refresh();
  }

  function refilter() {
    setQuery({ count: null });
    showFilters();
    refresh();
  }

  const { fault, refresh } = keepFresh(load, signal);
  showFilters();
  const choices = [view, camera, place, kind].map(({ element }) => element);
  return [
    heading("Timeline", report.element, csv, all),
    h("div", { class: "row filters" }, choices, periodFilter(Object.keys(PERIODS), refilter)),
    fault,
    list,
    older,
  ];
}
