import { h, putIfChanged } from "../dom.js";
import { cameraHealth, onHealth } from "../feed.js";
import { editorLink } from "../links.js";
import { heading } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { lessonsCard } from "../parts/lessons.js";
import { liveView } from "../parts/live-view.js";
import { openIncidents } from "../parts/open-incidents.js";
import { viewNotice } from "../parts/view-notice.js";
import { zoneList } from "../parts/zone-list.js";
import { may } from "../session.js";

export function cameraPage(signal, name) {
  const map = h("img", { class: "map", alt: "People and zones, seen from above" });
  const [mapCard, notice] = [h("section", { class: "card stack" }), h("section", { class: "card stack" })];
  const calibrate = () =>
    h(
      "p",
      { class: "quiet" },
      h("a", { href: editorLink(name) }, "Calibrate the ground"),
      " to get a map, and distances in metres.",
    );

  function onMap(picture) {
    if (picture) map.src = picture;
    putIfChanged(mapCard, !picture, () => [h("h2", {}, "From above"), picture ? map : calibrate()]);
  }

  onHealth(() => {
    const camera = cameraHealth(name);
    mapCard.hidden = camera?.state !== "watching";
    putIfChanged(notice, camera?.calibration_suspect, () => viewNotice(camera));
  }, signal);
  return [
    heading(
      name,
      may("administrator") && h("a", { class: "button", href: editorLink(name) }, icon("draw"), "Zones and set-up"),
    ),
    h(
      "div",
      { class: "beside" },
      h("div", { class: "stack" }, liveView(name, signal, { intervalMs: 100, onMap })),
      h("div", { class: "stack" }, notice, zoneList(name, signal), mapCard, openIncidents(signal, name)),
    ),
    lessonsCard(name, signal),
  ];
}
