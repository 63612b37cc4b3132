// A camera's live picture. It asks for frames only while it is on screen, and no faster than it can show them.
// It is veiled unless frames are reaching this very page, whatever the camera's health says.

import { cameraPath, get, sleep } from "../api.js";
import { h, put, putIfChanged, svg } from "../dom.js";
import { cameraHealth, onHealth } from "../feed.js";
import { capital, duration, trouble } from "../format.js";
import { overlay } from "./overlay.js";

const RETRY_MS = 1000;
const STALE_S = 3;

/** Why the picture is not to be taken as live: a tone, a title and lines of text. Null if it is live. */
function doubt(camera, shownAgeS) {
  const old = (ageS) => ageS != null && `This picture is ${duration(ageS)} old`;
  if (!camera) return ["unknown", "Removed", "This camera is no longer watched"];
  if (camera.state !== "watching") {
    const age = camera.state === "offline" && old(camera.picture_age_s);
    return [camera.state, capital(camera.state), camera.reason && capital(trouble(camera)), age];
  }
  return shownAgeS > STALE_S ? ["offline", "Not live", old(shownAgeS)] : null;
}

/** `onMap` is given the bird's-eye map of each frame. */
export function liveView(name, signal, { intervalMs = 200, onMap } = {}) {
  const [image, marks, veil] = [
    h("img", { alt: `The view from ${name}` }),
    svg("svg", { "aria-hidden": "true" }),
    h("div", { class: "veil" }),
  ];
  const element = h("div", { class: "picture" }, image, marks, veil);
  let [view, shownMs, onScreen] = [null, null, false];

  function draw() {
    const camera = cameraHealth(name);
    const [width, height] = view?.size_px ?? camera?.size_px ?? [16, 9];
    element.style.setProperty("--ratio", width / height);
    const why = doubt(camera, view && (Date.now() - shownMs) / 1000);
    element.classList.toggle("blind", !!why);
    putIfChanged(veil, why, () =>
      why?.slice(1).map((text, index) => text && (index ? h("span", {}, text) : h("strong", { class: why[0] }, text))),
    );
    marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
    if (view && element.clientWidth) put(marks, camera && overlay(view, camera, width / element.clientWidth));
  }

  async function showNext() {
    const side_px = Math.max(element.clientWidth, element.clientHeight, 1);
    const next = await get(`${cameraPath(name)}/view`, { side_px, after: view?.number, with_map: !!onMap }, signal);
    if (!next) return;
    image.src = next.picture;
    await image.decode();
    [view, shownMs] = [next, Date.now()]; // the wall clock, since the other stops while a phone sleeps
    draw();
    onMap?.(view.map);
  }

  async function keepShowing() {
    while (!signal.aborted) {
      const pause = sleep(intervalMs);
      // A browser has six connections to share, and a dead camera's request would hold one of them.
      const camera = cameraHealth(name);
      const hasNews = view ? (camera?.picture_age_s ?? Infinity) < STALE_S : camera?.size_px;
      if (onScreen && !document.hidden && hasNews) await showNext().catch(() => sleep(RETRY_MS));
      await (view ? pause : sleep(50));
    }
  }

  const watcher = new IntersectionObserver((entries) => (onScreen = entries.at(-1).isIntersecting));
  watcher.observe(element);
  signal.addEventListener("abort", () => watcher.disconnect());
  onHealth(draw, signal);
  keepShowing();
  return element;
}
