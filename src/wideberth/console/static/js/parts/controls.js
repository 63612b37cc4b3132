// Labelled inputs, forms and other small parts.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { clearBeside, showBeside } from "./field-faults.js";
import { clearFault, showFault } from "./notices.js";

let lastId = 0;

export function field(label, control, help) {
  control.id = `field-${++lastId}`;
  return h(
    "div",
    { class: "field" },
    h("span", {}, h("label", { for: control.id }, label)),
    control,
    help && h("small", {}, help),
  );
}

export const checkbox = (label, attributes) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", ...attributes }), label);

export const select = (attributes, options, chosen) =>
  h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

export const chip = (tone, text) => h("span", { class: `chip ${tone}` }, text);

export const heading = (title, ...actions) =>
  h("div", { class: "row apart" }, h("h1", {}, title), h("div", { class: "row" }, actions));

export const empty = (title, text, action) =>
  h("div", { class: "card empty" }, h("h2", {}, title), h("p", {}, text), action);

export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

/** A button that shows that it is busy, does not act twice, and says why `act` failed. */
export function actionButton(attributes, act, ...label) {
  async function onclick({ detail: clicks }) {
    if (button.ariaBusy || clicks > 1) return; // a double click's second half may land on what came next
    button.ariaBusy = "true"; // and not `disabled`, which would drop the keyboard's focus
    clearFault();
    try {
      await act();
    } catch (error) {
      showFault(error);
    }
    button.ariaBusy = null;
  }

  const button = h("button", { type: "button", ...attributes, onclick }, label);
  return button;
}

/** A form that shows why `submit` failed, and cannot be sent twice. */
export function form(action, submit, ...fields) {
  const fault = h("p", { class: "fault", role: "alert" });
  const button = h("button", { class: "primary" }, action);

  async function onsubmit(event) {
    event.preventDefault();
    clearBeside(event.target);
    [fault.textContent, button.textContent, button.disabled] = ["", "One moment…", true];
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      if (error.name !== "AbortError" && !showBeside(event.target, error)) fault.textContent = capital(error.message);
    }
    [button.textContent, button.disabled] = [action, false];
  }

  return h("form", { class: "stack", onsubmit }, fields, fault, button);
}
