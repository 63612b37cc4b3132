// The service's table of event kinds. The console keeps no list of its own.

import { getPatiently } from "./api.js";
import { capital, words } from "./format.js";

export let kinds = {};

export async function loadKinds() {
  kinds = await getPatiently("/kinds");
}

export const kindsThat = (test) => Object.keys(kinds).filter((name) => test(kinds[name]));

export const kindName = (name) => capital(words(name));

/** The classes that colour it: by its severity, unless the style sheet gives the kind a colour of its own. */
export function kindTone(name) {
  const { is_alarm, severity } = kinds[name] ?? {};
  return `${is_alarm ? "alarm" : severity === "info" ? "" : "warning"} ${name}`;
}
