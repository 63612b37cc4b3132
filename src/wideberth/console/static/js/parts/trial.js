// "Try on the past week": what a zone or a line would have raised, shown as the replay works its way back.

import { cameraPath, request, unreachable, url } from "../api.js";
import { h, put, svg } from "../dom.js";
import { health } from "../feed.js";
import { clock, day, duration, eventS } from "../format.js";
import { kinds, kindsThat, kindTone } from "../kinds.js";
import { chip } from "./controls.js";
import { openDialog } from "./dialogs.js";
import { arrow, box, shape } from "./marks.js";

const DAYS = 7;
const MAX_LISTED = 300;

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** The camera's present picture, with the shape, a dot where each event happened, and the box of the chosen one. */
function scene(camera, { frame_size: [width, height], zone, line }) {
  const [dots, chosen] = [svg("g"), svg("g")];
  const outline = zone ? shape("zones", zone.polygon) : arrow("lines", [line.from, line.to], width / 600);
  const element = h(
    "div",
    { class: "picture player" },
    h("img", { alt: "", src: url(`${cameraPath(camera)}/frame.jpg`, { side_px: 800 }) }),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, outline, dots, chosen),
  );
  element.style.setProperty("--ratio", width / height);
  const dot = ({ kind, box: [left, , right, bottom] }) =>
    svg("circle", { class: `dot ${kindTone(kind)}`, cx: (left + right) / 2, cy: bottom, r: width / 160 });
  return {
    element,
    add: (event) => event.box && dots.append(dot(event)),
    choose: (event) => put(chosen, event.box && box("culprit", event.box)),
  };
}

/**
 * `shape` is `{name, frame_size, zone}` or `{name, frame_size, line}`, the last as in the site file. Nothing is saved.
 */
export async function tryOnPastWeek(camera, shape) {
  const [picture, totals, list] = [
    scene(camera, shape),
    h("div", { class: "row totals" }),
    h("div", { class: "tried" }),
  ];
  const [progress, status] = [h("progress", { max: DAYS * 86400, value: 0 }), h("p", { role: "status" }, "Replaying…")];
  const caveat = h(
    "small",
    {},
    "Each dot is where someone stood, over the present picture. Ground far from every zone was searched less often.",
  );
  const dialog = openDialog(
    `${shape.name} on the past week`,
    [caveat, h("div", { class: "trial" }, picture.element, list)],
    {
      wide: true,
      footer: [totals, progress, status],
    },
  );
  const counts = {};
  let [seenS, passedS, listed, lastDay] = [0, 0, 0, null];

  function addRow(event) {
    if (day(eventS(event)) !== lastDay) list.append(h("h3", { class: "day" }, (lastDay = day(eventS(event)))));
    const choose = () => picture.choose(event);
    const cells = [h("small", {}, clock(eventS(event))), h("span", {}, event.text)];
    list.append(h("button", { class: kindTone(event.kind), onfocus: choose, onpointerenter: choose }, cells));
    picture.add(event);
    listed += 1;
  }

  function add({ since_unix_s, until_unix_s, counts: more, events, fault }) {
    if (fault) passedS += until_unix_s - since_unix_s;
    else seenS += until_unix_s - since_unix_s;
    for (const [kind, count] of Object.entries(more)) counts[kind] = (counts[kind] ?? 0) + count;
    events.slice(0, MAX_LISTED - listed).forEach(addRow);
    const raised = kindsThat(() => true).filter((kind) => counts[kind]);
    put(
      totals,
      raised.map((kind) => chip(kindTone(kind), `${kinds[kind].title}: ${counts[kind]}`)),
    );
    progress.value = health.unix_s - since_unix_s;
    status.textContent = `Replaying… back to ${day(since_unix_s)}, ${clock(since_unix_s)}`;
  }

  function conclusion() {
    const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
    if (!seenS && !passedS) return "No tracks of this camera have been kept yet, so there is nothing to try it on.";
    return [
      `${total ? "That is what it would have raised" : "It would have raised nothing"} in the ${duration(seenS)} that were watched.`,
      total > listed && `${listed} are listed.`,
      passedS > 0 && `${duration(passedS)} were passed over: the picture had another shape.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  try {
    // In the editor, as in a patch, null stands for the default.
    const body = JSON.parse(JSON.stringify({ ...shape, days: DAYS }, (_, value) => value ?? undefined));
    const response = await request("POST", url(`${cameraPath(camera)}/trial`), body, dialog.signal);
    for await (const piece of jsonLines(response)) add(piece);
    status.textContent = conclusion();
  } catch (error) {
    status.textContent = "The replay stopped early.";
    throw error;
  } finally {
    progress.hidden = true;
  }
}

/** `shapeNow` is asked at each click, so that it may give the shape as it is being edited. */
export const trialButton = (camera, shapeNow) =>
  h("button", { type: "button", onclick: () => tryOnPastWeek(camera, shapeNow()) }, "Try on the past week");
