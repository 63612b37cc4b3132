// The newest incidents that nobody has acknowledged.

import { get } from "../api.js";
import { h, putIfChanged } from "../dom.js";
import { timelineLink } from "../links.js";
import { incidentCard } from "./incident-card.js";
import { keepFresh } from "./refresh.js";

const SHOWN = 5;

export function openIncidents(signal, camera = "") {
  const list = h("div", { class: "incidents compact" });
  keepFresh(async (signal) => {
    const found = await get("/incidents", { camera, only_open: true, limit: SHOWN }, signal);
    putIfChanged(list, found, () =>
      found.length ? found.map(incidentCard) : h("p", { class: "quiet" }, "Nothing is waiting for you."),
    );
  }, signal);
  const title = h(
    "div",
    { class: "row apart" },
    h("h2", {}, "Needs attention"),
    h("a", { href: timelineLink({ camera }) }, "See all"),
  );
  return h("section", { class: "card stack" }, title, list);
}
