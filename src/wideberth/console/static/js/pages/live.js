import { h, putIfChanged } from "../dom.js";
import { cameraHealth, onHealth } from "../feed.js";
import { cameraLink } from "../links.js";
import { chip, empty, heading } from "../parts/controls.js";
import { liveView } from "../parts/live-view.js";
import { openIncidents } from "../parts/open-incidents.js";
import { addCameraButton } from "../parts/source-dialog.js";
import { may } from "../session.js";

const GRAVEST_FIRST = ["alarm", "warning", "unknown", "disarmed", "clear"];

function tile(name, intervalMs, signal) {
  const state = h("div", { class: "row" });
  onHealth(() => {
    const camera = cameraHealth(name);
    if (!camera) return;
    const gravest = GRAVEST_FIRST.find((status) => camera.zones.some((zone) => zone.status === status)) ?? camera.state;
    putIfChanged(state, [gravest, camera.calibration_suspect], () => [
      camera.calibration_suspect && chip("tamper", "calibration suspect"),
      chip(gravest, gravest),
    ]);
  }, signal);
  const caption = h("div", { class: "row apart" }, h("h2", {}, name), state);
  return h("a", { class: "card stack tile", href: cameraLink(name) }, liveView(name, signal, { intervalMs }), caption);
}

export function livePage(signal) {
  const [wall, nudge] = [h("div", { class: "wall" }), h("div", { class: "stack" })];
  let tiles = new AbortController();
  signal.addEventListener("abort", () => tiles.abort());
  onHealth((health) => {
    const names = health.cameras.map((camera) => camera.name);
    putIfChanged(wall, names, () => {
      tiles.abort();
      tiles = new AbortController();
      const intervalMs = Math.min(Math.max(50 * names.length, 100), 1000);
      const text = "All it takes is the camera's address. Then draw the place where nobody should be.";
      return names.length
        ? names.map((name) => tile(name, intervalMs, tiles.signal))
        : empty("No cameras yet", text, may("administrator") && addCameraButton("primary"));
    });
    const isSilent = names.length > 0 && !health.channels.length;
    const advice = () =>
      h(
        "p",
        { class: "card quiet" },
        "Warnings show only on this page. ",
        h("a", { href: "#/warnings" }, "Send them to a phone"),
      );
    putIfChanged(nudge, isSilent, () => isSilent && advice());
  }, signal);
  const side = h("div", { class: "stack" }, openIncidents(signal), nudge);
  return [heading("Live", may("administrator") && addCameraButton()), h("div", { class: "beside" }, wall, side)];
}
