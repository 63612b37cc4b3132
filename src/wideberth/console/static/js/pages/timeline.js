import { get, send, url } from "../api.js";
import { h, put, putIfChanged } from "../dom.js";
import { health } from "../feed.js";
import { capital, clock, day, words } from "../format.js";
import { chip, empty, field, heading, select } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { incidentCard } from "../parts/incident-card.js";
import { keepFresh } from "../parts/refresh.js";

const PAGE = 48;
const VIEWS = [
  ["incidents", "Incidents"],
  ["open", "Not acknowledged"],
  ["events", "Every event"],
];
const KINDS = ["intrusion", "approach", "loitering", "overcrowded", "too_close", "offline", "tamper"];
const EVENT_KINDS = [...KINDS, "crossing", "exit", "allowed_entry", "disarmed", "armed", "acknowledged", "edited"];

const unixS = (item) => item.unix_s ?? Date.parse(item.time) / 1000;

const logLine = (event) =>
  h(
    "div",
    { class: "log" },
    h("small", {}, clock(unixS(event))),
    chip(event.kind, words(event.kind)),
    h("span", { class: "quiet" }, event.camera),
    h("span", {}, event.text, event.by && h("small", {}, ` · from ${event.by}`)),
  );

const byDay = (items, show) =>
  items.map((item, index) => [
    (index === 0 || day(unixS(items[index - 1])) !== day(unixS(item))) && h("h2", { class: "day" }, day(unixS(item))),
    show(item),
  ]);

function daySpan(date) {
  if (!date) return {};
  const [since, until] = [new Date(`${date}T00:00`), new Date(`${date}T00:00`)];
  until.setDate(until.getDate() + 1);
  return { since: since.toISOString(), until: until.toISOString() };
}

export function timelinePage(signal, firstCamera) {
  const anyOf = (label, names) => [["", label], ...[...new Set(names)].map((name) => [name, name])];
  const kindOptions = (kinds) => [["", "Any"], ...kinds.map((kind) => [kind, capital(words(kind))])];
  const view = select({}, VIEWS);
  const camera = select(
    {},
    anyOf(
      "All",
      health.cameras.map(({ name }) => name),
    ),
    firstCamera,
  );
  const place = select(
    {},
    anyOf(
      "All",
      health.cameras.flatMap(({ zones }) => zones.map(({ name }) => name)),
    ),
  );
  const [kind, date] = [select({}, kindOptions(KINDS)), h("input", { type: "date" })];
  const [list, exportLink] = [
    h("div", { class: "incidents" }),
    h("a", { class: "button", download: "events.csv" }, "Export CSV"),
  ];
  const older = h("button", { hidden: true, onclick: showOlder }, "Show older");
  let [pages, turn] = [1, 0];

  async function load() {
    const filter = { camera: camera.value, place: place.value, kind: kind.value, ...daySpan(date.value) };
    const [isLog, myTurn, items] = [view.value === "events", ++turn, []];
    exportLink.href = url("/events.csv", filter);
    for (let page = 0; page < pages && items.length === page * PAGE; page++) {
      const query = { ...filter, limit: PAGE, before: items.at(-1)?.id, only_open: view.value === "open" };
      items.push(...(await get(isLog ? "/events" : "/incidents", query, signal)));
    }
    if (myTurn !== turn) return;
    older.hidden = items.length < pages * PAGE;
    list.className = items.length ? "incidents" : "stack";
    putIfChanged(list, items, () =>
      items.length
        ? byDay(items, isLog ? logLine : incidentCard)
        : empty("Nothing here", "No event matches these filters."),
    );
  }

  function showOlder() {
    pages += 1;
    load();
  }

  function onchange({ target }) {
    if (target === view) {
      const [kinds, chosen] = [view.value === "events" ? EVENT_KINDS : KINDS, kind.value];
      put(
        kind,
        kindOptions(kinds).map(([value, label]) => h("option", { value }, label)),
      );
      kind.value = kinds.includes(chosen) ? chosen : "";
    }
    pages = 1;
    load();
  }

  function acknowledgeAll() {
    const until = health.unix_s; // what happens while the question is open has not been seen
    const text = "Every open incident up to now, on every camera, is marked as seen.";
    ask(
      "Acknowledge all",
      "Acknowledge all",
      () => send("POST", "/incidents/acknowledge", undefined, { until }),
      h("p", {}, text),
    );
  }

  keepFresh(load, signal);
  const filters = Object.entries({ Show: view, Camera: camera, Zone: place, Kind: kind, Day: date }).map(
    ([label, input]) => field(label, input),
  );
  return [
    heading("Timeline", exportLink, h("button", { onclick: acknowledgeAll }, "Acknowledge all")),
    h("div", { class: "row filters", onchange }, filters),
    list,
    older,
  ];
}
