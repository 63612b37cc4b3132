// Keeping what a page shows up to date, whatever happens to the network.

import { h } from "../dom.js";
import { onEvent, onHealth } from "../feed.js";
import { capital } from "../format.js";

const PICTURES_READY_MS = 2500;
const RETRY_MS = 2000;
const IDLE_MS = 30000;

/**
 * Calls `load(signal)` now, soon after events but not at each one of a burst, after a failure, and now and then.
 * Gives `fault`, an element that says why the last call failed, and `refresh`, which drops a call that is under way.
 */
export function keepFresh(load, signal, { soonMs = 400, idleMs = IDLE_MS } = {}) {
  const fault = h("p", { class: "fault", role: "alert" });
  let [running, timer, dueMs, lastEventMs] = [null, null, Infinity, -Infinity];

  function runWithin(delayMs) {
    if (performance.now() + delayMs >= dueMs) return;
    clearTimeout(timer);
    dueMs = performance.now() + delayMs;
    timer = setTimeout(() => {
      dueMs = Infinity;
      if (running) runWithin(soonMs);
      else if (!document.hidden) refresh();
    }, delayMs);
  }

  async function refresh() {
    if (signal.aborted) return;
    running?.abort();
    const [mine, startMs] = [(running = new AbortController()), performance.now()];
    try {
      await load(AbortSignal.any([signal, mine.signal]));
      fault.textContent = "";
    } catch (error) {
      if (error.name === "AbortError") return;
      fault.textContent = capital(error.message) + (error.isPassing ? ". Trying again…" : "");
      if (error.isPassing) runWithin(RETRY_MS);
      if (error.status === undefined) throw error;
    } finally {
      if (running === mine) running = null;
    }
    // An event is stored, and its pictures are made, a little after it is announced.
    runWithin(startMs - lastEventMs < PICTURES_READY_MS ? Math.max(PICTURES_READY_MS, soonMs) : idleMs);
  }

  onEvent(() => {
    lastEventMs = performance.now();
    runWithin(soonMs);
  }, signal);
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  let wasLost = false;
  onHealth(({ lost }) => {
    if (wasLost && !lost) refresh();
    wasLost = lost;
  }, signal);
  queueMicrotask(() => running ?? refresh()); // by when its caller has finished setting up
  return { fault, refresh };
}
