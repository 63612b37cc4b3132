// Questions that a request raises on its way.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { ask } from "./dialogs.js";

/** `options` are [value, label] pairs. One must be chosen. */
export const radios = (legend, name, options, chosen) =>
  h(
    "fieldset",
    {},
    h("legend", {}, legend),
    options.map(([value, label]) =>
      h(
        "label",
        { class: "check" },
        h("input", { type: "radio", name, value, required: true, checked: value === chosen }),
        label,
      ),
    ),
  );

/** The form's values. If the dialog is closed instead, it fails with an AbortError, which nothing shows. */
export function answerTo(title, action, ...fields) {
  return new Promise((resolve, reject) => {
    let answer;
    const dialog = ask(title, action, async (values) => (answer = values), fields);
    dialog.signal.addEventListener("abort", () =>
      queueMicrotask(() => (answer ? resolve(answer) : reject(dialog.signal.reason))),
    );
  });
}

/** Calls `attempt(choices)`, and again each time that the server answers with a choice for the user to make. */
export async function withChoices(attempt, choices = {}) {
  try {
    return await attempt(choices);
  } catch (error) {
    if (!error.body?.choose) throw error;
    const options = radios(`${capital(error.message)}.`, error.body.choose, Object.entries(error.body.choices));
    return withChoices(attempt, { ...choices, ...(await answerTo("Which do you mean?", "Go on", options)) });
  }
}
