// Saving a draft: merging it with what others have saved, and leading to whatever is refused.

import { cameraPath, get, send } from "../api.js";
import { h, svg } from "../dom.js";
import { capital, words } from "../format.js";
import { answerTo, radios, withChoices } from "../parts/choices.js";
import { putBeside } from "../parts/field-faults.js";
import { shape } from "../parts/marks.js";
import { scheduleWords } from "../parts/schedule.js";
import { LABELS, nameOf } from "./inputs.js";
import { AREA, isMapping, kindOf, KINDS } from "./plan.js";

const GROUND_KEYS = ["ground", "ground_rectangle", "distancing", "near_miss"];

/** A fault at a path in the plan. */
class PlanFault extends Error {
  constructor(path, reason) {
    super(reason);
    this.path = path;
  }
}

const titleOf = ({ kind, name }) => `${kindOf(kind).label} “${name}”`;

function valueWords(value) {
  if (value == null) return "none";
  if (typeof value === "boolean") return value ? "on" : "off";
  if (value.armed) return scheduleWords(value);
  if (value.days) return `${value.days.join(" ")} ${value.from} to ${value.to}`;
  if (value.pixel) return `(${value.metres.join(", ")}) m`;
  if (Array.isArray(value)) return value.map(valueWords).join(", ") || "none";
  if (!isMapping(value)) return String(value);
  return (
    Object.entries(value)
      .map(([key, item]) => `${words(key)} ${valueWords(item)}`)
      .join(", ") || "on"
  );
}

async function settle(conflicts, [base, mine, theirs], backdrop) {
  const sketch = (points) =>
    svg(
      "svg",
      { class: "sketch", viewBox: `0 0 ${mine.size.join(" ")}` },
      svg("image", { href: backdrop(), width: mine.size[0], height: mine.size[1], preserveAspectRatio: "none" }),
      shape("warning", points),
    );

  function question({ path, ...sides }, index) {
    const one = path[0] === "shapes" && (base.shapes[path[1]] ?? theirs.shapes[path[1]]);
    const keys = path.slice(one ? 2 : 0).map((key) => LABELS[key] ?? words(key));
    const side = (whose, value) => {
      const points = path.at(-1) === "points" ? value : value?.points;
      const text = one && !keys.length ? (value ? "changed, and kept" : "deleted") : points ? "" : valueWords(value);
      return h("span", { class: "stack" }, `${whose}${text && `: ${text}`}`, points && sketch(points));
    };
    const legend = [one && titleOf(one), ...keys].filter(Boolean).join(": ");
    return radios(legend, index, [
      ["mine", side("Yours", sides.mine)],
      ["theirs", side("Saved", sides.theirs)],
    ]);
  }

  const advice = h("p", {}, "These were also changed in another tab or in the site file. All else is merged.");
  const kept = await answerTo("Which should be kept?", "Keep these", advice, conflicts.map(question));
  return (path) => kept[conflicts.findIndex((one) => nameOf(one.path) === nameOf(path))] === "theirs";
}

/** True if that stretched the shapes. `backdrop` gives the picture's URL, for showing two outlines. */
export async function takeInSaved(editor, backdrop) {
  const stored = await get(cameraPath(editor.draft.base.name));
  const stretches = await editor.draft.takeIn(stored, (conflicts, plans) => settle(conflicts, plans, backdrop));
  editor.changed();
  return stretches;
}

/** The server names a field as the site file does. */
function pathOf(plan, [key, name, ...rest]) {
  if (key === "distancing" && name === "area") return ["shapes", AREA];
  if (!(key in KINDS)) return [key, name, ...rest].filter((part) => part !== undefined);
  const id = Object.keys(plan.shapes).find((one) => plan.shapes[one].kind === key && plan.shapes[one].name === name);
  const isName = rest[0] === "[key]" || (!rest.length && key === "zones");
  return id ? ["shapes", id, ...(isName ? ["name"] : rest)] : [];
}

/** Gives the camera's `name`, and whether anything `isSaved` and `isMerged`. */
export async function save(editor, backdrop) {
  const { draft } = editor;
  for (let isMerged = false; ; isMerged = true) {
    if (draft.fault()) throw new PlanFault(...draft.fault());
    const edit = draft.edit();
    if (!edit) return { name: draft.base.name, isSaved: false, isMerged };
    try {
      const path = `${cameraPath(draft.base.name)}/edits`;
      return {
        ...(await withChoices((choices) => send("POST", path, { ...edit, ...choices }))),
        isSaved: true,
        isMerged,
      };
    } catch (error) {
      if (error.body?.field) throw new PlanFault(pathOf(draft.plan, error.body.field), error.body.reason);
      if (error.status !== 409) throw error;
    }
    if (await takeInSaved(editor, backdrop))
      throw new Error(
        "The picture was given another shape meanwhile. Check that each shape is in its place, then save",
      );
  }
}

/** Opens the panel that holds the fault, and shows it at its input. Gives the words to show if there is none. */
export function leadTo(editor, panel, { path, message }) {
  if (!path?.length) return capital(message);
  const isShape = path[0] === "shapes";
  if (path[0].startsWith("ground")) editor.method = "measuring";
  editor.tab = isShape ? "shapes" : GROUND_KEYS.includes(path[0]) ? "ground" : "camera";
  editor.select(isShape ? path[1] : null);
  const names = [...panel.querySelectorAll("[name]")].map((input) => input.name);
  // One of the inputs that make the value up, or else its own, or that of a list that holds it.
  const part = path.length > 2 && names.findLast((one) => one.startsWith(`${nameOf(path)}/`));
  const name = part || names.findLast((one) => `${nameOf(path)}/`.startsWith(`${one}/`));
  if (putBeside(panel, name, message)) return "";
  return isShape ? `${titleOf(editor.shape)}: ${message}` : capital(message);
}
