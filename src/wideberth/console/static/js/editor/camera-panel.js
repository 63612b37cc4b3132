// The settings of the camera as a whole.

import { cameraPath, send } from "../api.js";
import { h } from "../dom.js";
import { cameraHealth, until } from "../feed.js";
import { checkbox } from "../parts/controls.js";
import { ask, go } from "../parts/dialogs.js";
import { changeSource } from "../parts/source-dialog.js";

const SWITCHES = {
  blur_people: "Blur people in every picture and clip",
  tamper: "Warn if it is covered, turned or too dark",
};

export function sourceCard(name, isEditable) {
  async function remove() {
    await send("DELETE", cameraPath(name));
    await until(() => !cameraHealth(name));
    await go("#/");
  }

  const confirmRemoval = () =>
    ask(`Remove ${name}`, "Remove", remove, h("p", {}, "Its zones go with it. Its events and clips are kept."));
  return h(
    "section",
    { class: "card stack" },
    h("p", { class: "quiet" }, cameraHealth(name)?.source),
    isEditable
      ? [
          h("button", { onclick: () => changeSource(name) }, "Change the address"),
          h("button", { class: "danger", onclick: confirmRemoval }, "Remove this camera"),
        ]
      : h("small", {}, "Its address holds a variable, so it is changed or removed in the site file."),
  );
}

export function switchesCard(editor) {
  const { switches } = editor.draft;
  const toggle = ([key, label]) => {
    const onchange = ({ target }) => {
      switches[key] = target.checked;
      editor.moved();
    };
    return checkbox(label, { checked: switches[key], onchange });
  };
  return h("section", { class: "card stack" }, Object.entries(SWITCHES).map(toggle));
}
