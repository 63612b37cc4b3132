// One incident: each entrant with their clip, and the operator's verdict. It leads on to the page's other incidents.

import { get, timeZone, url } from "../api.js";
import { h, put, putIfChanged, putKeyed } from "../dom.js";
import { clock, day, eventS, plural } from "../format.js";
import { kindTone } from "../kinds.js";
import { openDialog } from "./dialogs.js";
import { icon } from "./icons.js";
import { clearFault } from "./notices.js";
import { player } from "./player.js";
import { keepFresh } from "./refresh.js";
import { isOpen, stepsOf } from "./steps.js";
import { still } from "./still.js";
import { verdictButtons, verdictNote } from "./verdicts.js";

const REFRESH_MS = 2000;
const KEYS = "Space pauses · ← → entrants · J K incidents · A acknowledges · P allowed · N not a person";

const cards = () => [...document.querySelectorAll("main [data-incident]")];

/** The incidents before and after this one on the page beneath, as they were when it was opened. */
function neighbours(id) {
  const list = cards().map(({ dataset }) => ({ ...dataset }));
  const index = list.findIndex(({ incident }) => incident === id);
  return index < 0 ? [] : [list[index - 1], list[index + 1]];
}

function saveLinks(id, { event, clip, snapshot }) {
  const href = (form) => url(`/incidents/${id}/evidence/${event.id}.${form}`, { tz: timeZone });
  const link = (form, label) =>
    h("a", { class: "button plain", href: href(form), download: true }, icon("save"), label);
  return [clip && link("mp4", "Save clip"), snapshot && link("jpg", "Save picture")];
}

class IncidentDialog {
  #when = h("p", { class: "quiet" }, "Loading…");
  #saving = h("div", { class: "row" });
  #strip = h("div", { class: "steps", role: "group", "aria-label": "Entrants" });
  #news = h("div", { class: "row apart news", role: "status" });
  #note = h("div", { class: "row apart" });
  #buttons = h("div", { class: "row verdicts" });
  #paging = h("div", { class: "row paging" });
  #dialog;
  #player;
  #fresh;
  /** What is being looked at: `id`, `eventId`, `around`, and once loaded `incident`, `steps` and the `shown` ids. */
  #at;

  constructor(id, eventId) {
    const content = h("div", { class: "stack" });
    const footer = [this.#news, this.#note, this.#buttons];
    this.#dialog = openDialog("Incident", content, { wide: true, tools: this.#paging, footer });
    this.#player = player(this.#dialog.signal);
    this.#fresh = keepFresh((signal) => this.#load(signal), this.#dialog.signal, { idleMs: REFRESH_MS });
    const extras = h("div", { class: "row apart" }, this.#saving, h("small", { class: "keys" }, KEYS));
    put(content, this.#fresh.fault, this.#when, this.#player.element, this.#strip, extras);
    this.#dialog.element.addEventListener("keydown", (press) => this.#onKey(press));
    this.#turnTo({ incident: id, event: eventId });
  }

  #turnTo({ incident: id, event: eventId }) {
    this.#at = { id, eventId, around: neighbours(id) };
    this.#dialog.setQuery({ incident: id, event: eventId ?? null });
    putIfChanged(this.#buttons, null, () => null); // those of the incident before must not be pressed meanwhile
    clearFault();
    return this.#fresh.refresh();
  }

  async #load(signal) {
    const at = this.#at;
    at.incident = await get(`/incidents/${encodeURIComponent(at.id)}`, {}, signal);
    at.steps = stepsOf(at.incident.alerts);
    if (!at.shown) {
      at.shown = new Set(at.incident.alerts.map(({ event }) => event.id));
      if (!at.shown.has(at.eventId)) at.eventId = at.incident.focus.event.id;
    }
    if (at === this.#at) this.#select(this.#step);
  }

  /** When a warning becomes an entry, the step that was being looked at becomes that entry. */
  get #step() {
    return this.#at.steps?.find(({ alerts }) => alerts.some(({ event }) => event.id === this.#at.eventId));
  }

  #select(step) {
    if (!step) return;
    const at = this.#at;
    if (at.eventId !== step.event.id) this.#dialog.setQuery({ incident: at.id, event: step.event.id });
    at.eventId = step.event.id;
    step.alerts.forEach(({ event }) => at.shown.add(event.id));
    this.#dialog.setTitle(step.event.text);
    this.#when.textContent = `${step.event.camera} · ${day(eventS(step.event))}, ${clock(eventS(step.event))}`;
    this.#player.show(step, at.incident);
    putIfChanged(this.#saving, step, () => saveLinks(at.id, step));
    this.#showStrip(step);
    this.#showFooter(step);
  }

  #showStrip(current) {
    const { steps, incident } = this.#at;
    const button = (step) =>
      h(
        "button",
        {
          class: isOpen(step) ? kindTone(step.event.kind) : "judged",
          "aria-label": `${step.event.text}, ${clock(eventS(step.event))}`,
          onclick: () => this.#select(this.#at.steps?.find(({ event }) => event.id === step.event.id)),
        },
        still(step, incident),
        h("small", {}, clock(eventS(step.event))),
      );
    this.#strip.hidden = steps.length < 2;
    putKeyed(
      this.#strip,
      steps.map((step) => [[step.event.id, step.snapshot, isOpen(step)], () => button(step)]),
    );
    steps.forEach((step, index) => {
      const element = this.#strip.children[index];
      if (step === current && element.ariaPressed !== "true") {
        this.#strip.scrollLeft = element.offsetLeft - (this.#strip.clientWidth - element.clientWidth) / 2;
      }
      element.ariaPressed = String(step === current);
    });
  }

  #showFooter(step) {
    const { incident, steps, around, shown: ids } = this.#at;
    const shown = steps.filter(({ event }) => ids.has(event.id));
    const newcomers = steps.filter((one) => isOpen(one) && !shown.includes(one));
    const changed = () => this.#fresh.refresh();
    putIfChanged(
      this.#news,
      newcomers,
      () =>
        newcomers.length > 0 && [
          h("span", {}, `${plural(newcomers.length, "more event")} since you opened this`),
          h("button", { onclick: () => this.#select(newcomers[0]) }, "Show"),
        ],
    );
    putIfChanged(this.#note, step.judgement, () => verdictNote(step, changed));
    putIfChanged(
      this.#buttons,
      [
        step.event.id,
        step.snapshot,
        shown.map(({ alerts }) => alerts.map(({ event, judgement }) => [event.id, judgement])),
      ],
      () => verdictButtons({ incident, step, shown, changed, judged: () => this.#goOn() }),
    );
    const page = (to, key, label, name) =>
      h(
        "button",
        {
          class: "plain",
          "aria-label": label,
          "aria-keyshortcuts": key,
          disabled: !to,
          onclick: () => this.#turnTo(to),
        },
        icon(name),
      );
    putIfChanged(
      this.#paging,
      around,
      () =>
        around.some(Boolean) && [
          page(around[0], "k", "Previous incident", "previous"),
          page(around[1], "j", "Next incident", "next"),
        ],
    );
    // A button that had the focus may have gone, and the keys would go with it.
    if (document.activeElement === document.body) this.#dialog.element.focus();
  }

  /** After a verdict: to whoever is left without one, or on a page that is gone through in order, to the next. */
  async #goOn() {
    await this.#fresh.refresh();
    if (this.#dialog.signal.aborted) return;
    const { incident, steps, around } = this.#at;
    const open = steps.filter(isOpen);
    if (open.length) this.#select(open.find(({ event }) => event.id === incident.focus.event.id) ?? open[0]);
    else if (around[1] && document.querySelector("main [data-in-order]")) await this.#turnTo(around[1]);
    else this.#dialog.close();
  }

  #onKey(press) {
    const { key, target } = press;
    if (press.ctrlKey || press.metaKey || press.altKey || target.matches("video")) return; // it has keys of its own
    const side = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const button = [...this.#dialog.element.querySelectorAll("[aria-keyshortcuts]")].find(
      (one) => one.ariaKeyShortcuts === key.toLowerCase(),
    );
    if (key === " ")
      this.#player.togglePause(); // even on a button, which Enter presses
    else if (side) this.#select(this.#at.steps?.[this.#at.steps.indexOf(this.#step) + side]);
    else if (button && !press.repeat) button.click();
    else return;
    press.preventDefault();
  }
}

/** At the event with that id, or else at the one that most needs attention. */
export const openIncident = (id, eventId) => new IncidentDialog(id, eventId);
