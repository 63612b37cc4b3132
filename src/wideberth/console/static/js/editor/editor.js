// What the editor is doing. It raises `draw` and `panel` when those must be redone, `grid` for a new metre grid,
// and `finish` for a new shape.

import { send } from "../api.js";
import { toast } from "../parts/notices.js";
import { kindOf } from "./plan.js";

const fewest = (kind) => (kind === "lines" ? 2 : 3);

export class Editor extends EventTarget {
  tab = "shapes";
  /** The id of a shape. */
  selected = null;
  /** Which of `handles` is chosen. */
  corner = null;
  /** A shape that is not finished: `{kind, points}`. */
  drawing = null;
  /** What the user knows, for calibrating from people. `ends` are those of a known length, once one is wanted. */
  hints = { ends: null };
  grid = null;
  gridFault = null;
  #gridTurn = 0;

  constructor(draft) {
    super();
    this.draft = draft;
    const { ground, ground_rectangle } = draft.plan;
    /** Of calibrating: `walking` or `measuring`. */
    this.method = ground_rectangle || ground?.length > 4 || sidesOf(ground) ? "measuring" : "walking";
  }

  get plan() {
    return this.draft.plan;
  }

  get shape() {
    return this.plan.shapes[this.selected] ?? null;
  }

  get isPlacing() {
    if (this.drawing || this.tab !== "ground") return !!this.drawing;
    return this.method === "measuring" ? !this.plan.ground_rectangle : this.hints.ends?.length < 2;
  }

  /** The points that can be moved now. They are changed in place. */
  get handles() {
    const { ground, ground_rectangle: rectangle } = this.plan;
    if (this.drawing || this.tab !== "ground") return (this.drawing ?? this.shape)?.points ?? [];
    if (this.method === "walking") return this.hints.ends ?? [];
    return rectangle ? [...rectangle.corners, ...rectangle.marks] : (ground ?? []).map(({ pixel }) => pixel);
  }

  get hasEdges() {
    return !!this.shape && this.shape.kind !== "lines";
  }

  get canFinish() {
    return this.drawing?.points.length >= fewest(this.drawing?.kind);
  }

  get canRemoveCorner() {
    if (this.corner === null) return false;
    return this.tab === "ground" ? this.isPlacing && this.method === "measuring" : this.handles.length > 3;
  }

  show(tab) {
    this.settle();
    this.tab = tab;
    this.select(null);
  }

  select(id, corner = null) {
    this.settle();
    [this.selected, this.corner] = [id, corner];
    this.changed();
  }

  begin(kind) {
    this.show("shapes");
    this.drawing = { kind, points: [] };
    this.changed();
  }

  /** Before anything else is done, a shape that has enough corners is kept. Gives its id. */
  settle() {
    const { drawing, canFinish } = this;
    this.drawing = null;
    if (canFinish) {
      this.draft.remember();
      return this.draft.add(drawing.kind, drawing.points);
    }
    if (drawing?.points.length)
      toast(`The ${kindOf(drawing.kind).label.toLowerCase()} was not kept: it needs ${fewest(drawing.kind)} points`);
    return null;
  }

  finish() {
    if (!this.canFinish) return;
    this.select(this.settle());
    this.dispatchEvent(new Event("finish"));
  }

  cancel() {
    this.drawing = null;
    this.select(null);
  }

  place(point) {
    if (this.drawing) this.drawing.points.push(point);
    else if (this.method === "walking") this.hints.ends.push(point);
    else return this.change((plan) => (plan.ground = [...(plan.ground ?? []), { pixel: point, metres: [null, null] }]));
    if (this.drawing?.kind === "lines" && this.canFinish) this.finish();
    else this.changed();
  }

  /** Makes a corner in the middle of the edge that follows this one. */
  split(index) {
    this.change(() => {
      this.shape.points.splice(index + 1, 0, middleOf(this.shape.points, index));
      this.corner = index + 1;
    });
  }

  removeCorner(index = this.corner) {
    this.change((plan) => {
      if (this.tab !== "ground") this.shape.points.splice(index, 1);
      else plan.ground = plan.ground.length > 1 ? plan.ground.toSpliced(index, 1) : null;
      this.corner = null;
    });
  }

  removeShape() {
    this.change((plan) => delete plan.shapes[this.selected]);
  }

  get canUndo() {
    return this.drawing ? this.drawing.points.length > 0 : this.draft.canUndo;
  }

  undo() {
    if (this.drawing) this.drawing.points.pop();
    else this.draft.undo();
    this.changed();
  }

  redo() {
    if (!this.drawing) this.draft.redo();
    this.changed();
  }

  /** One step that can be undone, after which the panel is built anew. */
  change(act) {
    this.draft.remember();
    act(this.plan);
    this.changed();
  }

  /** For an input, which must stay in place while it is typed in. */
  type(path, value) {
    this.draft.remember(String(path));
    this.draft.set(path, value);
    this.moved();
  }

  changed() {
    if (!this.shape) this.selected = null;
    if (!this.handles[this.corner]) this.corner = null;
    this.dispatchEvent(new Event("panel"));
    this.moved();
  }

  moved() {
    this.dispatchEvent(new Event("draw"));
    if (this.tab === "ground") this.#fitGrid();
  }

  async #fitGrid() {
    const [{ size, ground_rectangle }, turn] = [this.plan, ++this.#gridTurn];
    const ground = this.plan.ground?.filter(({ metres }) => !metres.includes(null));
    let [grid, fault] = [null, null];
    try {
      if (ground?.length >= 4 || ground_rectangle?.metres)
        grid = await send("POST", "/calibration", { frame_size: size, ground, ground_rectangle });
    } catch (error) {
      fault = error.body?.reason ?? error.message;
    }
    if (turn !== this.#gridTurn || (!grid && !this.grid && fault === this.gridFault)) return;
    [this.grid, this.gridFault] = [grid, fault];
    this.dispatchEvent(new Event("grid"));
  }
}

export const middleOf = (points, index) =>
  points[index].map((value, axis) => +((value + points[(index + 1) % points.length][axis]) / 2).toFixed(2));

/** The lengths from the first point to the second and on to the third, if four points are a rectangle's corners. */
export function sidesOf(ground) {
  if (ground?.length !== 4 || ground.some(({ metres }) => metres.includes(null))) return null;
  const length = (a, b) => Math.hypot(...ground[a].metres.map((value, axis) => value - ground[b].metres[axis]));
  const isLike = (one, other) => Math.abs(one - other) < 0.005;
  const opposites = [
    [length(0, 1), length(2, 3)],
    [length(1, 2), length(3, 0)],
    [length(0, 2), length(1, 3)],
  ];
  const isRectangle = opposites.every((pair) => isLike(...pair) && pair[0] > 0);
  return isRectangle ? [length(0, 1), length(1, 2)].map((side) => +side.toFixed(3)) : null;
}
