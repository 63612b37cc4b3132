// What appears over a page. Each open dialog is one entry in the browser's history, so Back closes it.

import { pageAddress, withQuery } from "../address.js";
import { h } from "../dom.js";
import { form } from "./controls.js";
import { icon } from "./icons.js";
import { keepToastOnTop } from "./notices.js";

const stack = [];
let travel = null;

/** How many dialogs the present entry stands for. */
export const depth = () => history.state?.depth ?? 0;

export const isDialogOpen = () => stack.length > 0;

/** Makes the history match the open dialogs. Going back takes a moment, and nothing may be pushed meanwhile. */
export function matchHistory() {
  if (travel) return;
  if (depth() > stack.length) {
    travel = Promise.withResolvers();
    history.go(stack.length - depth());
    return;
  }
  while (depth() < stack.length) history.pushState({ ...history.state, depth: depth() + 1 }, "");
  const query = Object.assign({}, ...stack.map((dialog) => dialog.query));
  history.replaceState(history.state, "", stack.length ? withQuery(query) : pageAddress());
}

/** For the router, when the history has moved. False if that was only a dialog's entry being taken back. */
export function followHistory() {
  const ours = travel;
  travel = null;
  if (ours) {
    matchHistory();
    ours.resolve();
  } else {
    stack.slice(depth()).forEach((dialog) => dialog.remove());
  }
  return !ours;
}

/** Goes to another page. Unlike setting `location.hash`, it leaves no dialog's entry behind for Back to land on. */
export async function go(address) {
  [...stack].forEach((dialog) => dialog.remove());
  matchHistory();
  while (travel) await travel.promise;
  location.hash = address;
}

/**
 * Gives `element`, `close()`, a `signal` that ends with the dialog, `setTitle(text)`, and `setQuery(values)` for a
 * dialog that the router can open again from the address. `tools` and `footer` stay in view while `content` scrolls.
 */
export function openDialog(title, content, { wide = false, tools, footer } = {}) {
  const closing = new AbortController();
  const heading = h("h2");
  const dialog = {
    query: {},
    signal: closing.signal,
    setTitle(text) {
      heading.textContent = dialog.element.ariaLabel = text;
    },
    setQuery(query) {
      dialog.query = query;
      matchHistory();
    },
    remove() {
      closing.abort();
      stack.splice(stack.indexOf(dialog), 1);
      dialog.element.close();
      dialog.element.remove();
      keepToastOnTop();
    },
    close() {
      if (closing.signal.aborted) return;
      dialog.remove();
      matchHistory();
    },
  };
  dialog.element = h(
    "dialog",
    { class: wide && "wide", tabindex: -1, onclose: dialog.close },
    h(
      "header",
      {},
      heading,
      tools,
      h("button", { class: "plain", "aria-label": "Close", onclick: dialog.close }, icon("close")),
    ),
    h("div", { class: "stack content" }, content),
    h("p", { class: "fault", role: "alert" }),
    footer && h("footer", {}, footer),
  );
  dialog.setTitle(title);
  stack.push(dialog);
  document.body.append(dialog.element);
  dialog.element.showModal();
  (dialog.element.querySelector("input, select, form .primary") ?? dialog.element).focus();
  keepToastOnTop();
  matchHistory();
  return dialog;
}

/** A dialog that closes once `submit` has succeeded. */
export function ask(title, action, submit, ...fields) {
  const dialog = openDialog(
    title,
    form(action, (values) => submit(values).then(dialog.close), ...fields),
  );
  return dialog;
}
