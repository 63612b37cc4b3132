// An event's picture, with its zone and its people marked.

import { h, svg } from "../dom.js";
import { kindTone } from "../kinds.js";
import { icon } from "./icons.js";
import { box, shape } from "./marks.js";

const MIN_CROP_SHARE = 0.45;

// An SVG image cannot load lazily by itself, and a list may have hundreds.
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      target.firstChild.setAttribute("href", target.dataset.snapshot);
      nearScreen.unobserve(target);
    }
  },
  { rootMargin: "600px" },
);

export const eventMarks = (event, outline) => [
  outline && shape("place", outline),
  (event.boxes ?? (event.box ? [event.box] : [])).map((corners) => box("culprit", corners)),
];

/** Whether its boxes are from before its snapshot, as those of a near miss are. */
export const isPast = (event) => event.seconds_ago > 0.3;

/** Cropped towards whoever raised it. */
export function still({ snapshot, event }, { size_px: [width, height], outline }) {
  if (!snapshot) return h("span", { class: "still none" }, icon("blind"));
  const [left, top, right, bottom] = event.box ?? [0, 0, width, height];
  const share = Math.min(1, Math.max(MIN_CROP_SHARE, (1.6 * (right - left)) / width, (1.8 * (bottom - top)) / height));
  const start = (low, high, side) => Math.min(Math.max((low + high - share * side) / 2, 0), side - share * side);
  const viewBox = [start(left, right, width), start(top, bottom, height), share * width, share * height].join(" ");
  const attributes = { viewBox, preserveAspectRatio: "xMidYMid slice", "aria-hidden": "true" };
  const element = svg(
    "svg",
    {
      class: `still ${kindTone(event.kind)} ${isPast(event) ? "between" : ""}`,
      "data-snapshot": snapshot,
      ...attributes,
    },
    svg("image", { width, height }),
    eventMarks(event, outline),
  );
  nearScreen.observe(element);
  return element;
}
