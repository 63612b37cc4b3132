// A camera's plan while it is being edited: undo, what would be saved, and taking in what others have saved.

import { difference, merge, withIdsOf } from "./merge.js";
import { AREA, freeName, isSameShape, kindOf, mover, newId, reframed, toPlan, toSettings, turnedSize } from "./plan.js";

const MAX_UNDO = 200;
const NEW_RULES = {
  zones: { classes: ["person"], alarm_on_entry: true, sensitivity: "normal", allow: [] },
  lines: { classes: ["person"], alarm: "never" },
};

export class Draft {
  /** Whether the shapes were stretched to a picture of another shape, and must be put right by hand. */
  isStretched = false;
  #past = [];
  #future = [];
  #lastChange = null;
  #switchedOff = {};

  /** `stored` is what the API gives for the camera. */
  constructor(name, stored, pictureSize) {
    this.stored = stored;
    this.base = { ...toPlan(stored.settings, pictureSize), name };
    this.plan = structuredClone(this.base);
  }

  get(path) {
    return path.reduce((node, key) => node?.[key], this.plan);
  }

  set(path, value) {
    this.get(path.slice(0, -1))[path.at(-1)] = value;
  }

  /** Call before a change. Those with the same `key` in a row, such as the letters of a word, are undone as one. */
  remember(key = null) {
    if (key === null || key !== this.#lastChange)
      this.#past = [...this.#past.slice(-MAX_UNDO), structuredClone(this.plan)];
    [this.#lastChange, this.#future] = [key, []];
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  undo() {
    this.#step(this.#past, this.#future);
  }

  redo() {
    this.#step(this.#future, this.#past);
  }

  #step(from, to) {
    if (!from.length) return;
    to.push(this.plan);
    [this.plan, this.#lastChange] = [from.pop(), null];
  }

  add(kind, points) {
    const id = kind === AREA ? AREA : newId();
    const name = kind === AREA ? kindOf(kind).name : freeName(this.plan, kind, kindOf(kind).name);
    this.plan.shapes[id] = { kind, name, points, ...structuredClone(NEW_RULES[kind]) };
    return id;
  }

  get isCalibrated() {
    return !!(this.plan.ground?.length || this.plan.ground_rectangle);
  }

  /** Switches `distancing` or `near_miss`. It comes back with the settings that it had, even if they were saved away. */
  switchRule(key, isOn, defaults) {
    const { plan } = this;
    const area = key === "distancing" ? plan.shapes[AREA]?.points : undefined;
    if (!isOn) {
      this.#switchedOff[key] = { frame_size: plan.size, rotate: plan.rotate, [key]: { ...plan[key], area } };
      plan[key] = null;
      if (area) delete plan.shapes[AREA];
      return;
    }
    const kept = this.#switchedOff[key] ?? this.stored.switched_off[key];
    const { area: keptArea, ...settings } = kept?.[key] ?? defaults;
    plan[key] = settings;
    if (keptArea) this.add(AREA, mover({ size: kept.frame_size ?? plan.size, rotate: kept.rotate }, plan)(keptArea));
  }

  turn(degrees) {
    const rotate = (this.plan.rotate + degrees + 360) % 360;
    this.plan = reframed(this.plan, { size: turnedSize(this.plan, rotate), rotate });
  }

  /** To the size of the pictures that the camera sends now. True if anything had to change. */
  fitPicture(pictureSize) {
    const size = turnedSize({ size: pictureSize, rotate: this.base.rotate }, this.plan.rotate);
    if (isSameShape(size, this.plan.size)) return false;
    this.#replace(reframed(this.plan, { size, rotate: this.plan.rotate }));
    if (!this.stored.settings.frame_size)
      this.base = reframed(this.base, { size: pictureSize, rotate: this.base.rotate });
    return true;
  }

  /** What stands in the way of saving, as a path and a reason. The server judges the rest. */
  fault() {
    const shapes = Object.entries(this.plan.shapes);
    for (const [id, { kind, name }] of shapes) {
      if (name === this.base.shapes[id]?.name) continue;
      const hasIt = ([other, shape]) => other !== id && shape.kind === kind && shape.name === name;
      const noun = kindOf(kind).label.toLowerCase();
      if (!name) return [["shapes", id, "name"], "It needs a name"];
      if (shapes.some(hasIt)) return [["shapes", id, "name"], `Another ${noun} has this name`];
      if (this.base.shapes[id] && Object.entries(this.base.shapes).some(hasIt))
        return [
          ["shapes", id, "name"],
          `Another ${noun} is still saved under this name. Save first, and then rename it`,
        ];
    }
    const blank = this.plan.ground?.findIndex(({ metres }) => metres.includes(null)) ?? -1;
    if (blank < 0) return null;
    return [["ground", blank, "metres", this.plan.ground[blank].metres.indexOf(null)], "Every point needs its metres"];
  }

  /** The request that would save it, or null if nothing has changed. */
  edit() {
    const [base, renames] = [structuredClone(this.base), {}];
    for (const [id, shape] of Object.entries(base.shapes)) {
      const name = this.plan.shapes[id]?.name ?? shape.name;
      if (name !== shape.name) renames[shape.kind] = { ...renames[shape.kind], [shape.name]: name };
      shape.name = name;
    }
    const { name, ...patch } = difference(toSettings(base), toSettings(this.plan)) ?? {};
    if (name === undefined && !Object.keys({ ...patch, ...renames }).length) return null;
    if (Object.keys(patch).length && (!this.stored.settings.frame_size || "rotate" in patch))
      patch.frame_size = this.plan.size;
    return { revision: this.stored.revision, name, patch, renames };
  }

  /** Merges in what has been saved since. `settle(conflicts, plans)` gives a test for those in which theirs wins. */
  async takeIn(stored, settle) {
    const { base, plan } = this;
    const saved = { ...toPlan(stored.settings, turnedSize(base, stored.settings.rotate)), name: base.name };
    const rotate = plan.rotate === base.rotate ? saved.rotate : plan.rotate;
    const isAsBefore = String(turnedSize(saved, base.rotate)) === String(base.size);
    const frame = { size: turnedSize(isAsBefore ? plan : saved, rotate), rotate };
    const theirs = withIdsOf(reframed(base, saved), saved);
    const plans = [base, plan, theirs].map((one) => reframed(one, frame));
    const { conflicts } = merge(...plans);
    const merged = merge(...plans, conflicts.length ? await settle(conflicts, plans) : undefined).plan;
    [this.stored, this.base] = [stored, theirs];
    return this.#replace(merged);
  }

  /** True if that stretched the shapes. */
  #replace(plan) {
    const hasShapes = Object.keys(plan.shapes).length > 0 || this.isCalibrated;
    const stretches = hasShapes && !isSameShape(turnedSize(this.plan, plan.rotate), plan.size);
    this.isStretched ||= stretches;
    [this.plan, this.#past, this.#future, this.#lastChange] = [plan, [], [], null];
    return stretches;
  }
}
