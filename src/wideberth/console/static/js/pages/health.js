import { h, put, putIfChanged } from "../dom.js";
import { onHealth } from "../feed.js";
import { bytes, capital, duration, trouble } from "../format.js";
import { cameraLink } from "../links.js";
import { chip, facts, heading } from "../parts/controls.js";
import { storageButton } from "../parts/storage-dialog.js";
import { viewNotice } from "../parts/view-notice.js";

const RATE_OVER_S = 5;

const card = (title, state, ...content) =>
  h("section", { class: "card stack" }, h("div", { class: "row apart" }, h("h2", {}, title), state), content);

function cameraCard(name) {
  const [state, figures, notice] = [h("div"), h("div", { class: "stack" }), h("div", { class: "stack" })];
  let history = [];

  function show(camera, nowS) {
    history = [...history.filter(({ atS }) => nowS - atS < RATE_OVER_S), { atS: nowS, ...camera }];
    const spanS = nowS - history[0].atS;
    const rate = (count) =>
      spanS > 0.9 && camera.state !== "unknown"
        ? `${Math.max((camera[count] - history[0][count]) / spanS, 0).toFixed(1)} a second`
        : "…";
    put(state, chip(camera.state, camera.state));
    put(
      figures,
      facts([
        ["Source", camera.source],
        ["Picture", camera.size_px?.join(" × ") ?? "none yet"],
        ["Age of the picture", camera.picture_age_s == null ? "unknown" : duration(camera.picture_age_s)],
        ["Frames", rate("frames")],
        ["Looks", rate("looks")],
        ["Delay", camera.state === "watching" ? `${Math.round(1000 * camera.lag_s)} ms` : "unknown"],
        ["Frames skipped", `${camera.skipped_frames} of ${camera.frames}`],
        ["Connections", camera.connections],
        ["Worker", camera.worker ?? "none"],
      ]),
      camera.overloaded &&
        h("p", { class: "fault" }, `Overloaded: ${Math.round(100 * camera.missed_share)}% of its frames are missed`),
      camera.clip_fault && h("p", { class: "fault" }, `Clips come from the watched stream: ${camera.clip_fault}`),
      camera.reason && h("p", { class: "fault" }, capital(trouble(camera))),
    );
    putIfChanged(notice, camera.calibration_suspect, () => viewNotice(camera));
  }

  return { element: card(h("a", { href: cameraLink(name) }, name), state, figures, notice), show };
}

function serviceCards({ storage, site_fault, channels }) {
  const failing = channels.filter((channel) => channel.fault);
  const fault = (text) => text && h("p", { class: "fault" }, capital(text));
  return [
    card(
      "Storage",
      storage.fault ? chip("alarm", "failing") : chip("clear", "recording"),
      h("meter", { value: storage.used_bytes, max: storage.max_bytes, "aria-label": "Storage in use" }),
      facts([
        ["In use", `${bytes(storage.used_bytes)} of ${bytes(storage.max_bytes)}`],
        ["Free on the disk", storage.free_bytes == null ? "unknown" : bytes(storage.free_bytes)],
        ["Kept for", `${storage.keep_days} days`],
        ["Pictures given up", storage.lost_pictures],
      ]),
      fault(storage.fault),
      storageButton(),
    ),
    site_fault && card("Site file", chip("alarm", "not applied"), fault(site_fault)),
    failing.length > 0 &&
      card(
        "Warnings",
        chip("alarm", "failing"),
        failing.map((channel) => fault(`${channel.name}: ${channel.fault}`)),
      ),
  ];
}

export function healthPage(signal) {
  const [cameras, service] = [h("div", { class: "cards" }), h("div", { class: "cards" })];
  let cards = [];
  onHealth((health) => {
    const names = health.cameras.map(({ name }) => name);
    putIfChanged(cameras, names, () => (cards = names.map(cameraCard)).map(({ element }) => element));
    health.cameras.forEach((camera, index) => cards[index].show(camera, health.unix_s));
    put(service, !health.lost && serviceCards(health));
  }, signal);
  return [heading("Health"), cameras, service];
}
