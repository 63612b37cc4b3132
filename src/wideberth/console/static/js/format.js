// Numbers, times and names as people read them.

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { weekday: "long", day: "numeric", month: "long" });

/** A recording that does not say when it began is given Unix time's own start, so its times are its own seconds. */
const isUndated = (unixS) => unixS < 1e8;

export const eventS = (event) => Date.parse(event.time) / 1000;

export function clock(unixS) {
  if (!isUndated(unixS)) return CLOCK.format(1000 * unixS);
  return Math.floor(unixS / 3600) + new Date(1000 * unixS).toISOString().slice(13, 19);
}

export const day = (unixS) => (isUndated(unixS) ? "From the recording's start" : DAY.format(1000 * unixS));

export function duration(seconds) {
  const [unit, size] = [
    ["days", 86400],
    ["h", 3600],
    ["min", 60],
  ].find(([, s]) => seconds >= 2 * s) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${unit}`;
}

export const bytes = (count) => (count >= 1e9 ? `${+(count / 1e9).toFixed(1)} GB` : `${Math.round(count / 1e6)} MB`);

export const words = (name) => name.replaceAll("_", " ");

/** Only a plain word gets its capital, not a URL or a key. */
export const capital = (text) => text.replace(/^[a-z](?=[a-z]*( |$))/, (letter) => letter.toUpperCase());

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const trouble = (camera) =>
  camera.state === "tampered" ? `the view is ${words(camera.reason)}` : camera.reason;
