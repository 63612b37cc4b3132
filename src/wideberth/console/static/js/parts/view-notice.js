// What is said of a camera that has been tampered with, until someone confirms its view.

import { cameraPath, send } from "../api.js";
import { h } from "../dom.js";
import { may } from "../session.js";
import { actionButton, chip } from "./controls.js";

export function viewNotice(camera) {
  if (!camera?.calibration_suspect) return null;
  return [
    h("div", {}, chip("tamper", "calibration suspect")),
    h(
      "p",
      { class: "quiet" },
      "This camera was covered, blurred or turned. Check that its zones still lie where they should.",
    ),
    may("operator") &&
      actionButton({}, () => send("POST", `${cameraPath(camera.name)}/confirm-view`), "The view is right"),
  ];
}
