// An incident in a list. It shows the incident's `focus`: the event that the list was asked about.

import { h } from "../dom.js";
import { clock, eventS, words } from "../format.js";
import { kindTone } from "../kinds.js";
import { chip } from "./controls.js";
import { openIncident } from "./incident-dialog.js";
import { still } from "./still.js";

export function incidentCard(incident) {
  const { id, focus, verdict, entries, sounding } = incident;
  const { event } = focus;
  const facts = [event.camera, clock(eventS(event)), entries > 1 && `${entries} entries`];
  return h(
    "button",
    {
      class: `incident ${verdict ? "judged" : ""}`,
      "data-incident": id,
      "data-event": event.id,
      onclick: () => openIncident(id, event.id),
    },
    still(focus, incident),
    h(
      "span",
      { class: "words" },
      h("span", {}, event.text),
      h("small", {}, facts.filter(Boolean).join(" · ")),
      verdict ? chip("", words(verdict)) : chip(kindTone(event.kind), sounding ? "in alarm now" : words(event.kind)),
    ),
  );
}
