// The settings of the camera as a whole.

import { cameraPath, send } from "../api.js";
import { h } from "../dom.js";
import { cameraHealth, until } from "../feed.js";
import { editorLink } from "../links.js";
import { withChoices } from "../parts/choices.js";
import { actionButton, field } from "../parts/controls.js";
import { ask, go } from "../parts/dialogs.js";
import { changeSource } from "../parts/source-dialog.js";
import { folded, inputsAt, timeZones } from "./inputs.js";

export function sourceCard(name, isEditable, onNewSource) {
  async function remove() {
    await withChoices((choices) => send("DELETE", cameraPath(name), undefined, choices));
    await until(() => !cameraHealth(name));
    await go("#/");
  }

  const warning = "Its zones go with it, and it leaves the channels' filters. Its events and clips are kept.";
  const confirmRemoval = () => ask(`Remove ${name}`, "Remove", remove, h("p", {}, warning));
  return h(
    "section",
    { class: "card stack" },
    h("p", { class: "quiet" }, cameraHealth(name)?.source),
    isEditable
      ? [
          actionButton({}, () => changeSource(name, onNewSource), "Change the address or password"),
          h("button", { class: "danger", onclick: confirmRemoval }, "Remove this camera"),
        ]
      : h("small", {}, "Its address holds a variable, so it is changed or removed in the site file."),
  );
}

/** For a camera that has no picture, and so no editor. */
export function renameButton(name) {
  async function rename(values) {
    await send("POST", `${cameraPath(name)}/rename`, values);
    await until(() => cameraHealth(values.name.trim()));
    await go(editorLink(values.name.trim()));
  }

  const input = () => field("Name", h("input", { name: "name", value: name, required: true, maxlength: 100 }));
  return h("button", { onclick: () => ask(`Rename ${name}`, "Rename", rename, input()) }, "Rename");
}

export function settingsCard(editor) {
  const [{ draft, plan }, input] = [editor, inputsAt(editor)];
  const { models } = draft.stored;
  const turn = (degrees, label) => h("button", { onclick: () => editor.change(() => draft.turn(degrees)) }, label);
  return h(
    "section",
    { class: "card stack" },
    input.text("name", { maxlength: 100 }, "Its history and the channels' filters follow a new name."),
    h("div", { class: "row tabs" }, turn(-90, "Turn left"), turn(90, "Turn right")),
    input.tick("blur_people"),
    input.tick("tamper"),
    folded(
      "More settings",
      input.number("offline_seconds", { placeholder: 5, min: 1, max: 120 }),
      input.number("smallest_person_px", { placeholder: "learnt", min: 8 }, "A small one costs more CPU."),
      input.tick("squeezed"),
      models.includes(plan.model) &&
        input.choice(
          "model",
          models.map((name) => [name, name]),
          "Once it is saved, a zone can let in the classes that it knows.",
        ),
      draft.stored.is_recording &&
        input.choice("time_zone", [["", "Unknown"], ...timeZones(plan.time_zone)], "Of the times in its files' names."),
    ),
  );
}
