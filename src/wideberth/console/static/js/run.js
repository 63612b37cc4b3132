// The run of `watch` that this console shows, if it is `wideberth review`'s and not a live site's.

import { getPatiently } from "./api.js";

/** `{name, cameras}`, or null. */
export let run = null;

export async function loadRun() {
  run = await getPatiently("/run");
}
