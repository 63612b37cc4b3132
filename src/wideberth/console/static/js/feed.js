// The service's health and events, as they come. When it falls silent, everything becomes unknown.

import { checkSession } from "./session.js";
import { shareStream } from "./stream.js";

const SILENT_MS = 5000;
const bus = new EventTarget();
let watchdog;

export let health = null;

export const cameraHealth = (name) => health?.cameras.find((camera) => camera.name === name);

export function onHealth(listener, signal) {
  bus.addEventListener("health", () => listener(health), { signal });
  if (health) listener(health);
}

export function onEvent(listener, signal) {
  bus.addEventListener("event", (message) => listener(message.detail), { signal });
}

/** Resolves once `isReady` holds for the health. */
export function until(isReady) {
  const done = new AbortController();
  return new Promise((resolve) => onHealth((now) => isReady(now) && resolve(done.abort()), done.signal));
}

function announce(now) {
  health = now;
  bus.dispatchEvent(new Event("health"));
}

function onSilence() {
  expectNews();
  const reason = "the console has lost touch with Wideberth";
  const blind = (camera) => ({
    ...camera,
    ...{ state: "unknown", reason, picture_age_s: null },
    zones: camera.zones.map((zone) => ({ ...zone, status: "unknown", occupancy: 0 })),
  });
  if (health) announce({ ...health, ok: false, lost: true, cameras: health.cameras.map(blind) });
  checkSession().catch(() => {}); // the strip already says that it cannot be reached
}

function expectNews() {
  clearTimeout(watchdog);
  watchdog = setTimeout(onSilence, SILENT_MS);
}

export function connect() {
  expectNews();
  shareStream((type, data) => {
    if (type === "event") return bus.dispatchEvent(new CustomEvent("event", { detail: data }));
    expectNews();
    announce(data);
  });
}
