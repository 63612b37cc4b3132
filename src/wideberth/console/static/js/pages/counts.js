import { here } from "../address.js";
import { cameraPath, get, url } from "../api.js";
import { h, put, putIfChanged, putKeyed } from "../dom.js";
import { cameraHealth } from "../feed.js";
import { duration, words } from "../format.js";
import { kinds, kindsThat, kindTone } from "../kinds.js";
import { timelineLink } from "../links.js";
import { barChart } from "../parts/bar-chart.js";
import { empty, heading } from "../parts/controls.js";
import { cameraOptions, choiceFilter, periodFilter } from "../parts/filters.js";
import { heatCanvas } from "../parts/heat-map.js";
import { keepFresh } from "../parts/refresh.js";
import { reportLink } from "../parts/report-link.js";
import { divide, localText, span } from "../period.js";

const PERIODS = ["today", "yesterday", "night", "24h", "7d", "30d", "day", "range"];
const QUARTER_S = 900; // the store counts in these
const MAX_SPAN_S = 10 * 366 * 86400;
const NAMES = {
  hour: { weekday: "short", hour: "numeric", minute: "2-digit" },
  day: { weekday: "short", day: "numeric", month: "short" },
  month: { month: "long", year: "numeric" },
};

const commonDivisor = (a, b) => (b ? commonDivisor(b, a % b) : a);

/** For each kind, place and direction, its count between each two edges. */
async function loadSeries(camera, edges, signal) {
  // Steps of one length must fit every edge, and a day on which the clocks change is not as long as the rest.
  const step_s = edges.map((edge) => edge - edges[0]).reduce(commonDivisor, 86400);
  const rows = await get("/counts", { camera, since: edges[0], until: edges.at(-1), step_s }, signal);
  const series = new Map();
  const counted = kindsThat((one) => one.title).sort((a, b) => kinds[b].is_alarm - kinds[a].is_alarm);
  for (const kind of counted) {
    for (const { place, direction, vehicles, unix_s, count } of rows.filter((row) => row.kind === kind)) {
      const key = JSON.stringify([camera, kind, place, direction, vehicles]);
      if (!series.has(key))
        series.set(key, { camera, kind, place, direction, vehicles, counts: edges.slice(1).fill(0) });
      series.get(key).counts[edges.findLastIndex((edge) => edge <= unix_s)] += count;
    }
  }
  return series;
}

function chartCard({ camera, kind, place, direction, vehicles }) {
  const where = [vehicles && "vehicles", place, words(direction)].filter(Boolean).join(", ") || "the whole camera";
  const [total, chart] = [h("span", { class: "total" }), barChart(`${kinds[kind].title}, ${where}`)];
  const title = h("div", { class: "field" }, h("h2", {}, kinds[kind].title), h("small", {}, where));

  function show(counts, { unit, edges }) {
    const format = new Intl.DateTimeFormat(undefined, NAMES[unit]);
    const bar = (count, index) => {
      const [from, to] = edges.slice(index, index + 2).map(localText);
      const href = timelineLink({ show: "events", camera, place, kind, period: "range", from, to });
      return { count, href, name: format.format(1000 * edges[index]) };
    };
    total.textContent = counts.reduce((sum, count) => sum + count);
    chart.show(counts.map(bar));
  }

  const top = h("div", { class: "row apart" }, title, total);
  return { element: h("section", { class: `card stack ${kindTone(kind)}` }, top, chart.element), show };
}

function heatCard() {
  const [picture, frame, heat, key] = [h("div", { class: "picture" }), h("div"), h("div"), h("small")];

  function show(name, seconds) {
    const size = cameraHealth(name)?.size_px;
    putIfChanged(frame, [name, size], () => size && h("img", { alt: "", src: url(`${cameraPath(name)}/frame.jpg`) }));
    picture.style.setProperty("--ratio", size ? size[0] / size[1] : 4 / 3);
    put(heat, heatCanvas(seconds));
    const most = Math.max(...seconds.flat());
    key.textContent = most
      ? `From blue, in passing, to red: ${duration(most)} on one spot.`
      : "Nobody has been seen in this time.";
  }

  put(picture, frame, heat);
  return { element: h("section", { class: "card stack" }, h("h2", {}, "Where people stood"), picture, key), show };
}

/** The period in whole quarters of an hour, or what is wrong with it. */
function wantedSpan() {
  const { since, until } = span(here().query, PERIODS[0]);
  if (!since || !until) return { fault: "Give both ends of the period." };
  if (until <= since) return { fault: "The period ends before it starts." };
  if (since < 0 || until - since > MAX_SPAN_S) return { fault: "Choose a period of up to ten years." };
  return { since: QUARTER_S * Math.floor(since / QUARTER_S), until: QUARTER_S * Math.ceil(until / QUARTER_S) };
}

export function countsPage(signal) {
  const camera = choiceFilter("Camera", "camera", () => refresh());
  const [charts, heat, report] = [h("div"), heatCard(), reportLink()];
  const cards = new Map();

  function showNothing(title, text) {
    charts.className = "";
    putKeyed(charts, [[text, () => empty(title, text)]]);
  }

  async function load(signal) {
    camera.show(cameraOptions(await get("/places", {}, signal)));
    const [name, { since, until, fault }] = [camera.input.value, wantedSpan()];
    heat.element.hidden ||= !name || !!fault;
    if (!name || fault) return showNothing("Nothing to count", fault ?? "Add a camera first.");
    report.show({ camera: name, since, until });
    const steps = divide(since, until);
    const [series, { seconds }] = await Promise.all([
      loadSeries(name, steps.edges, signal),
      get(`${cameraPath(name)}/heat`, { since, until }, signal),
    ]);
    heat.show(name, seconds);
    heat.element.hidden = false;
    if (!series.size) return showNothing("No events", "Nothing was counted in this time.");
    for (const [key, own] of series) {
      if (!cards.has(key)) cards.set(key, chartCard(own));
      cards.get(key).show(own.counts, steps);
    }
    charts.className = "cards";
    putKeyed(
      charts,
      [...series.keys()].map((key) => [key, () => cards.get(key).element]),
    );
  }

  const { fault, refresh } = keepFresh(load, signal, { soonMs: 3000 });
  camera.show(cameraOptions({}));
  heat.element.hidden = true;
  return [
    heading("Counts", report.element),
    h("div", { class: "row filters" }, camera.element, periodFilter(PERIODS, refresh)),
    fault,
    h("div", { class: "beside halves" }, charts, heat.element),
  ];
}
