// Loads the console, and loads it again if the network dropped one of its files. So this imports nothing itself.

const RETRY_MS = 2000;

function reloadOnceReachable() {
  const tryNow = () => fetch("/").then((answer) => (answer.ok ? location.reload() : reloadOnceReachable()));
  setTimeout(() => tryNow().catch(reloadOnceReachable), RETRY_MS);
}

import("./main.js").catch((error) => {
  reloadOnceReachable();
  throw error;
});
