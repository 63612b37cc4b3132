// The service's stream, over one connection for all tabs: a browser allows only six to a host.
//
// A tab that hears nothing connects, and passes on what it gets. Of two that are connected, one gives way. This needs
// no lock, so it works over plain HTTP, and when the connected tab is frozen rather than closed.

import { url } from "./api.js";
import { onTabs, tellTabs } from "./tabs.js";

const ANSWER_MS = 250;
const QUIET_MS = 2500; // the stream speaks at least once a second
const RECONNECT_MS = 5000;
const TYPES = ["health", "event"];

/** Calls `deliver(type, data)`. While one tab takes over from another, a message may come twice. */
export function shareStream(deliver) {
  const rank = Math.random();
  let [source, newestHealth, timer] = [null, null, null];
  const isReceiving = () => newestHealth && source.readyState === EventSource.OPEN;

  function connectIn(delayMs) {
    clearTimeout(timer);
    timer = setTimeout(connect, delayMs);
  }

  function disconnect() {
    source?.close();
    source = newestHealth = null;
  }

  function connect() {
    disconnect();
    source = new EventSource(url("/stream"));
    connectIn(RECONNECT_MS);
    for (const type of TYPES) {
      source.addEventListener(type, (message) => {
        const data = JSON.parse(message.data);
        if (type === "health") newestHealth = data;
        connectIn(RECONNECT_MS);
        deliver(type, data); // first, so that the others learn of a tone that this tab plays before they play it
        tellTabs("message", { rank, type, data });
      });
    }
  }

  onTabs("message", (message) => {
    if (isReceiving() && rank < message.rank) return;
    disconnect();
    connectIn(QUIET_MS);
    deliver(message.type, message.data);
  });
  onTabs("hello", () => isReceiving() && tellTabs("message", { rank, type: "health", data: newestHealth }));
  onTabs("goodbye", () => connectIn(ANSWER_MS * rank));
  addEventListener("pagehide", () => source && tellTabs("goodbye"));
  tellTabs("hello");
  connectIn(ANSWER_MS);
}
