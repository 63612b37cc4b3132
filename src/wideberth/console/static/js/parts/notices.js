// Short messages. They go into the topmost dialog if there is one, since all else is dimmed and cannot be clicked.

import { h, put } from "../dom.js";
import { capital } from "../format.js";

const [SHOWN_MS, SHOWN_WITH_BUTTON_MS] = [5000, 12000];
const element = document.querySelector("#toast");
let timer;

const topDialog = () => [...document.querySelectorAll("dialog[open]")].at(-1);

export function keepToastOnTop() {
  (topDialog() ?? document.body).append(element);
}

export function toast(text, button) {
  put(element, h("span", {}, capital(text)), button);
  clearTimeout(timer);
  timer = setTimeout(() => put(element), button ? SHOWN_WITH_BUTTON_MS : SHOWN_MS);
}

/** In a dialog it stays until the next attempt. */
export function showFault(error) {
  if (error.name === "AbortError") return;
  const line = topDialog()?.querySelector(":scope > .fault");
  if (line) line.textContent = capital(error.message);
  else toast(error.message);
}

export function clearFault() {
  topDialog()?.querySelector(":scope > .fault").replaceChildren();
}
