// The line at the top of every page: the gravest thing that is true now.

import { onHealth } from "./feed.js";
import { plural, trouble } from "./format.js";
import { cameraLink } from "./links.js";

function summary(health) {
  if (health.lost) return ["warning", "Wideberth cannot be reached, so nothing here is known", "#/health"];
  const zones = health.cameras.flatMap((camera) => camera.zones.map((zone) => ({ ...zone, camera: camera.name })));
  const withStatus = (status) => zones.filter((zone) => zone.status === status);
  for (const [status, lead] of [
    ["alarm", "Alarm in"],
    ["warning", "Someone is heading into"],
  ]) {
    const found = withStatus(status);
    const places = found.map((zone) => `${zone.name} (${zone.camera})`).join(", ");
    if (found.length) return [status, `${lead} ${places}`, cameraLink(found[0].camera)];
  }
  const overloaded = health.cameras.filter((camera) => camera.overloaded).length;
  const faults = [
    ...health.cameras.filter((c) => c.reason).map((camera) => `${camera.name} cannot see: ${trouble(camera)}`),
    ...health.channels.filter((channel) => channel.fault).map((channel) => `Warnings are not reaching ${channel.name}`),
    overloaded && `Overloaded: ${plural(overloaded, "camera")} missing frames for lack of CPU`,
    health.storage.fault && `Recording is failing: ${health.storage.fault}`,
    health.site_fault && "The site file has a fault, so its last change was not applied",
  ].filter(Boolean);
  if (faults.length) return ["offline", faults.join(" · "), "#/health"];
  if (!health.cameras.length) return ["unknown", "Nothing is being watched yet", "#/"];
  if (!health.ok || withStatus("unknown").length) return ["unknown", "Waiting for pictures", "#/health"];
  const [watching, off] = [`Watching ${plural(health.cameras.length, "camera")}`, withStatus("disarmed").length];
  return off
    ? ["disarmed", `${watching} · ${plural(off, "zone")} disarmed`, "#/"]
    : ["clear", `All clear · ${watching}`, "#/"];
}

export function keepStripTrue(strip) {
  onHealth((health) => {
    const [tone, text, href] = summary(health);
    if (strip.textContent === text) return;
    Object.assign(strip, { className: `strip ${tone}`, textContent: text, href });
    document.title = tone === "clear" ? "Wideberth" : `${text} · Wideberth`;
  });
}
