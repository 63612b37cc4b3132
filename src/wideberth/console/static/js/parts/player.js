// One event's clip, from a little before it, with its zone and its box drawn. Until there is a clip, its snapshot.

import { h, put, putIfChanged, svg } from "../dom.js";
import { health } from "../feed.js";
import { eventS } from "../format.js";
import { kindTone } from "../kinds.js";
import { eventMarks, isPast } from "./still.js";

const LEAD_IN_S = 2;
const MOMENT_S = 0.6;
const CLIP_DUE_S = 90;

/** Gives `element`, `show(alert, incident)` and `togglePause()`. */
export function player(signal) {
  const video = h("video", { controls: true, playsinline: true, controlslist: "nodownload" });
  const [image, note] = [h("img", { alt: "The snapshot" }), h("small")];
  // Stretched, since a clip from a second stream may squeeze the same view into another shape.
  const marks = svg("svg", { preserveAspectRatio: "none", "aria-hidden": "true" });
  const screen = h("div", { class: "picture player" }, image, video, marks);
  let [shown, isHeld] = [{}, false];

  const setRatio = (width, height) => height && screen.style.setProperty("--ratio", width / height);

  function play() {
    isHeld = false;
    video.play().catch(() => {}); // a phone that is saving power waits for a tap
  }

  /** At its end the video is paused for a moment before it starts again, and that must not be taken for a pause. */
  function togglePause() {
    if (video.paused && (isHeld || !video.ended)) return play();
    isHeld = true;
    video.pause();
  }

  function playFromStart() {
    video.currentTime = Math.max(shown.clip.at_s - LEAD_IN_S, 0);
    play();
  }

  function showSnapshot(why) {
    video.hidden = true;
    marks.classList.toggle("between", isPast(shown.event));
    screen.hidden = !shown.snapshot;
    note.textContent = why;
  }

  function unload() {
    video.removeAttribute("src");
    video.load(); // or it would go on holding one of the browser's connections
  }

  function show(alert, { size_px: [width, height], outline }) {
    const [before, { event, clip, snapshot }] = [shown, (shown = alert)];
    const isAnother = event.id !== before.event?.id;
    marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
    if (isAnother) marks.setAttribute("class", kindTone(event.kind));
    putIfChanged(marks, [event.id, outline], () => eventMarks(event, outline));
    if (snapshot !== before.snapshot) [image.src, video.poster] = [snapshot ?? "", snapshot ?? ""];
    image.hidden = !snapshot;
    if (!clip || !video.videoHeight) setRatio(width, height);
    if (!clip) {
      if (before.clip) unload();
      const isDue = health.unix_s - eventS(event) < CLIP_DUE_S;
      return showSnapshot(isDue ? "Its clip is still being recorded." : "It has no clip.");
    }
    const isAnotherClip = clip.url !== before.clip?.url;
    if (!isAnother && !isAnotherClip) return;
    [screen.hidden, video.hidden, note.textContent] = [false, false, ""];
    if (isAnotherClip || video.error) video.src = clip.url;
    playFromStart();
  }

  video.muted = true;
  video.addEventListener("loadedmetadata", () => setRatio(video.videoWidth, video.videoHeight));
  video.addEventListener("ended", () => isHeld || playFromStart());
  video.addEventListener("error", () => shown.clip && showSnapshot("Its clip cannot be played here."));
  // The box is where they were at the event, so it is drawn faintly at other times.
  video.addEventListener("timeupdate", () => {
    if (shown.clip) marks.classList.toggle("between", Math.abs(video.currentTime - shown.clip.at_s) > MOMENT_S);
  });
  signal.addEventListener("abort", unload);
  screen.hidden = true;
  return {
    element: put(h("div", { class: "stack" }), screen, note),
    show,
    togglePause,
  };
}
