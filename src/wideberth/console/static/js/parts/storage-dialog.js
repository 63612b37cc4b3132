// How much is kept, and for how long.

import { get, send } from "../api.js";
import { h } from "../dom.js";
import { may } from "../session.js";
import { actionButton, field } from "./controls.js";
import { ask } from "./dialogs.js";
import { toast } from "./notices.js";

const LABELS = {
  keep_days: "Keep for (days)",
  max_gigabytes: "Use at most (GB)",
  pre_roll_seconds: "A clip starts before its event (seconds)",
  post_roll_seconds: "And ends after it (seconds)",
};

async function editStorage() {
  const saved = await get("/storage");
  const input = ([name, label]) =>
    field(label, h("input", { name, type: "number", step: "any", required: true, value: saved[name] }));

  async function save(values) {
    const numbers = Object.entries(values).map(([key, text]) => [key, Number(text)]);
    await send("PATCH", "/storage", Object.fromEntries(numbers.filter(([key, value]) => value !== saved[key])));
    toast("Saved");
  }

  const warning = h("p", { class: "quiet" }, "What is past a lower limit is deleted, oldest first, and for good.");
  ask("Storage", "Save", save, Object.entries(LABELS).map(input), warning);
}

export const storageButton = () => may("administrator") && actionButton({}, editStorage, "Change the limits");
