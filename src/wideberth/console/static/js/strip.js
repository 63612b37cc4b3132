// The line at the top of every page, and the tab's title. It has three parts, so that none can hide another:
// the zones now, whatever is blind or failing, and the alarms that nobody has acknowledged.

import { get } from "./api.js";
import { h, put } from "./dom.js";
import { onHealth } from "./feed.js";
import { plural, trouble } from "./format.js";
import { cameraLink } from "./links.js";
import { actionButton } from "./parts/controls.js";
import { icon } from "./parts/icons.js";
import { openIncident } from "./parts/incident-dialog.js";

const zonesThatAre = (status, cameras) =>
  cameras.flatMap((camera) =>
    camera.zones.filter((zone) => zone.status === status).map((zone) => ({ ...zone, camera: camera.name })),
  );

const named = (zones) => zones.map((zone) => `${zone.name} (${zone.camera})`).join(", ");

function danger({ cameras }) {
  for (const [status, lead] of [
    ["alarm", "Alarm in"],
    ["warning", "Someone is heading into"],
  ]) {
    const found = zonesThatAre(status, cameras);
    if (found.length) return { tone: status, text: `${lead} ${named(found)}`, href: cameraLink(found[0].camera) };
  }
}

function faults({ lost, cameras, channels, storage, site_fault }) {
  if (lost) return { tone: "warning", text: "Wideberth cannot be reached, so nothing here is known", href: "#/health" };
  const [blind, others] = [cameras.filter((camera) => camera.reason), cameras.filter((camera) => !camera.reason)];
  const starting = others.filter((camera) => camera.state !== "watching");
  const unseen = zonesThatAre(
    "unknown",
    others.filter((camera) => camera.state === "watching"),
  );
  const overloaded = cameras.filter((camera) => camera.overloaded).length;
  const found = [
    ...blind.map((camera) => `${camera.name} cannot see: ${trouble(camera)}`),
    unseen.length && `Cannot see ${named(unseen)}`,
    ...channels.filter((channel) => channel.fault).map((channel) => `Warnings are not reaching ${channel.name}`),
    overloaded && `Overloaded: ${plural(overloaded, "camera")} missing frames for lack of CPU`,
    storage.fault && `Recording is failing: ${storage.fault}`,
    site_fault && "The site file has a fault, so its last change was not applied",
  ].filter(Boolean);
  const waiting = starting.length ? [`Waiting for pictures from ${starting.map(({ name }) => name).join(", ")}`] : [];
  const text = [...found, ...waiting].join(" · ");
  return text && { tone: found.length ? "offline" : "unknown", text, href: "#/health" };
}

function calm({ ok, cameras, open_alarms }) {
  if (!cameras.length) return { tone: "unknown", text: "Nothing is being watched yet", href: "#/" };
  if (!ok) return { tone: "offline", text: "Something is failing", href: "#/health" };
  const [watching, off] = [`Watching ${plural(cameras.length, "camera")}`, zonesThatAre("disarmed", cameras).length];
  if (off) return { tone: "disarmed", text: `${watching} · ${plural(off, "zone")} disarmed`, href: "#/" };
  if (open_alarms) return { tone: "unknown", text: `${watching} · no zone is in alarm now`, href: "#/" };
  return { tone: "clear", text: `All clear · ${watching}`, href: "#/" };
}

function showPart(element, part) {
  element.hidden = !part;
  if (element.textContent === (part?.text ?? "")) return;
  put(element, part && h("span", {}, part.text));
  if (part) Object.assign(element, { className: part.tone, href: part.href, title: part.text });
}

async function openMostUrgent() {
  const [first] = await get("/attention", { limit: 1 });
  if (first) openIncident(first.id);
}

export function keepStripTrue(strip) {
  const [now, failing, count] = [h("a"), h("a"), h("span")];
  const rest = h("span", { class: "on-wide-screens" }, " to acknowledge");
  const alarms = actionButton({ id: "alarms" }, openMostUrgent, icon("warnings"), h("span", {}, count, rest));
  onHealth((health) => {
    if (!now.isConnected) put(strip, now, failing, alarms);
    const wrong = faults(health) || null;
    const state = danger(health) ?? (wrong ? null : calm(health));
    showPart(now, state);
    showPart(failing, wrong);
    const text = health.open_alarms ? plural(health.open_alarms, "alarm") : "";
    alarms.hidden = !text;
    if (count.textContent !== text) count.textContent = text;
    const news = [state, wrong].filter((part) => part && part.tone !== "clear").map((part) => part.text);
    document.title = (text && `(${health.open_alarms}) `) + [...news, "Wideberth"].join(" · ");
  });
}
