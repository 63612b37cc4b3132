// The way to the printable report, for the camera and the period that a page shows.

import { timeZone, url } from "../api.js";
import { h } from "../dom.js";
import { health } from "../feed.js";
import { run } from "../run.js";

export function reportLink() {
  const element = h("a", { class: "button", target: "_blank", hidden: true }, "Report");

  function show({ camera, since, until }) {
    element.href = url("/report", { camera, since, until, tz: timeZone });
    element.hidden = !!run || since >= Math.min(until ?? Infinity, health.unix_s); // no part of the period has passed
  }

  return { element, show };
}
