import { svg } from "../dom.js";

const SPEAKER = "M4 9.5h3.5L12 5v14l-4.5-4.5H4z";
const PATHS = {
  live: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  blind: "M3 7h12v10H3zM15 11l6-3v8l-6-3M3 3l17 18",
  timeline: "M12 3a9 9 0 1 0 .01 0M12 7v5l3 2",
  counts: "M5 20v-8M12 20V4M19 20V9",
  warnings: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  health: "M2 12h5l3-7 4 14 3-7h5",
  sound: `${SPEAKER}M16 9q2.5 3 0 6M19 6q5 6 0 12`,
  mute: `${SPEAKER}M16 9.5l5 5M21 9.5l-5 5`,
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  save: "M12 4v11M7 11l5 5 5-5M5 20h14",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  review: "M7 4l13 8-13 8z",
  draw: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
