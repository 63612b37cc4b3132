// The most urgent incidents that nobody has acknowledged.

import { get } from "../api.js";
import { h, putKeyed } from "../dom.js";
import { timelineLink } from "../links.js";
import { incidentCard } from "./incident-card.js";
import { keepFresh } from "./refresh.js";

const SHOWN = 5;

export function openIncidents(signal, camera = "") {
  const list = h("div", { class: "incidents compact" });
  const none = [[null, () => h("p", { class: "quiet" }, "Nothing is waiting for you.")]];
  const { fault } = keepFresh(async (signal) => {
    const found = await get("/attention", { camera, limit: SHOWN }, signal);
    putKeyed(list, found.length ? found.map((incident) => [incident, () => incidentCard(incident)]) : none);
  }, signal);
  const title = h(
    "div",
    { class: "row apart" },
    h("h2", {}, "Needs attention"),
    h("a", { href: timelineLink({ camera, show: "open" }) }, "See all"),
  );
  return h("section", { class: "card stack attention" }, title, fault, list);
}
