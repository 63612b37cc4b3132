// A refusal, shown beside the input that it is about.

import { h } from "../dom.js";
import { capital } from "../format.js";

export function clearBeside(root) {
  root.querySelectorAll(".fault.of-field").forEach((note) => note.remove());
  root.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
}

/** It stays until the input is changed. False if `root` has no input of that name. */
export function putBeside(root, name, reason) {
  const input = [...root.querySelectorAll("[name]")].find((one) => one.name === name && !one.closest("[hidden]"));
  if (!input) return false;
  const note = h("p", { class: "fault of-field", role: "alert" }, capital(reason));
  const holder = input.closest(".field, fieldset, .check") ?? input.parentElement;
  const row = holder.closest(".row");
  if (row || holder.matches(".check")) (row ?? holder).after(note);
  else holder.append(note);
  input.setAttribute("aria-invalid", "true");
  holder.addEventListener("input", () => clearBeside(root), { once: true });
  input.closest("details")?.setAttribute("open", "");
  input.focus({ preventScroll: true });
  note.scrollIntoView({ block: "center" });
  return true;
}

/** For an ApiError that names a field of the request. */
export const showBeside = (root, { body }) => !!body?.field?.length && putBeside(root, body.field[0], body.reason);
