// The drawing surface over the picture: pointer and keyboard in, shapes out.

import { h, putKeepingFocus, svg } from "../dom.js";
import { above, arrow, label, shape } from "../parts/marks.js";
import { middleOf } from "./editor.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** In the screen's pixels: how far off a handle may be taken, and how far a click may slip before it is a drag. */
const REACH_PX = { mouse: 12, touch: 24 };
const SLIP_PX = { mouse: 3, touch: 8 };
const CLOSE_WITHIN_PX = 14;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Whether a click is meant to close the shape. The reach shrinks with the shape, or a thin one would close early. */
function closes(corners, point, unit) {
  if (corners.length < 3) return false;
  const shortest = Math.min(...corners.slice(1).map((corner, index) => distance(corner, corners[index])));
  const reach = Math.min(CLOSE_WITHIN_PX * unit, shortest / 3);
  return distance(point, corners[0]) <= reach || distance(point, corners.at(-1)) <= reach;
}

export function board(editor, viewport, signal) {
  const surface = svg("svg", { tabindex: 0, role: "application", "aria-label": "Drawing surface" });
  const element = h("div", { class: "picture" }, viewport.canvas, surface);
  const inPicture = (point) =>
    point.map((value, axis) => Math.round(Math.min(Math.max(value, 0), editor.plan.size[axis])));
  const stepped = (point, key, stepPx) =>
    inPicture(point.map((value, axis) => value + ARROWS[key][axis] * Math.max(stepPx * viewport.unit, 1)));
  let crosshair = inPicture(viewport.centre);

  function place(point) {
    const corners = editor.drawing?.points ?? [];
    if (closes(corners, point, viewport.unit)) editor.finish();
    else if (String(corners.at(-1)) !== String(point)) editor.place(point);
  }

  function handle(point, index) {
    function onkeydown(event) {
      editor.corner = index;
      if (ARROWS[event.key]) {
        if (!editor.drawing) editor.draft.remember(`${editor.selected} ${index}`);
        point.splice(0, 2, ...stepped(point, event.key, event.shiftKey ? 10 : 1));
        editor.moved();
      } else if (["Delete", "Backspace"].includes(event.key) && editor.canRemoveCorner && !editor.drawing)
        editor.removeCorner();
      else if (["Insert", "+"].includes(event.key) && editor.hasEdges) editor.split(index);
      else return;
      event.preventDefault();
      event.stopPropagation();
    }

    return svg("circle", {
      class: `handle ${index === editor.corner ? "chosen" : ""}`,
      cx: point[0],
      cy: point[1],
      r: 5 * viewport.unit,
      tabindex: 0,
      "aria-label": `Point ${index + 1}`,
      onkeydown,
    });
  }

  function outline([id, { kind, name, points }]) {
    const [tone, attributes] = [`${kind} ${id === editor.selected ? "selected" : ""}`, { "data-shape": id }];
    const marks =
      kind === "lines"
        ? [shape("reach", points, attributes), arrow(tone, points, viewport.unit, attributes)]
        : shape(tone, points, attributes);
    return [marks, label(kind, name, above(points), viewport.unit)];
  }

  function draw() {
    const [{ drawing, handles, tab, plan }, { unit }] = [editor, viewport];
    const isGround = tab === "ground";
    const takesDrags = handles.length > 0 || viewport.zoom > 1;
    const middle = (_, index) => {
      const [cx, cy] = middleOf(handles, index);
      return svg("circle", { class: "handle middle", cx, cy, r: 3.5 * unit });
    };
    element.style.setProperty("--ratio", plan.size[0] / plan.size[1]);
    surface.setAttribute("viewBox", viewport.box.join(" "));
    surface.setAttribute(
      "class",
      `drawing-board ${editor.isPlacing ? "placing" : ""} ${takesDrags ? "takes-drags" : ""}`,
    );
    putKeepingFocus(
      surface,
      isGround
        ? [
            editor.grid?.lines.map(([x1, y1, x2, y2]) => svg("line", { class: "metre-grid", x1, y1, x2, y2 })),
            editor.method === "walking" && shape("ground", handles),
            handles.map(([x, y], index) => label("ground", index + 1, [x, y - 4 * unit], unit)),
          ]
        : Object.entries(plan.shapes).map(outline),
      drawing && shape(`${drawing.kind} selected`, drawing.points),
      editor.hasEdges && handles.map(middle),
      handles.map(handle),
      svg("path", { class: "crosshair", d: `M${crosshair[0]} 0V${plan.size[1]}M0 ${crosshair[1]}H${plan.size[0]}` }),
    );
  }

  function redraw() {
    draw();
    viewport.paint();
  }

  /** The corner or the middle of an edge that is nearest, whichever of their marks lies on top. */
  function nearest(point, reachPx) {
    const { handles } = editor;
    // While points are being placed, a click beside one is meant as the next.
    const reach = (editor.isPlacing ? reachPx / 2 : reachPx) * viewport.unit;
    const corners = handles.map((corner, index) => ({ index, off: distance(point, corner) }));
    const middles = editor.hasEdges
      ? handles.map((_, index) => ({ index, isMiddle: true, off: distance(point, middleOf(handles, index)) }))
      : [];
    return [...corners, ...middles].filter(({ off }) => off <= reach).sort((a, b) => a.off - b.off)[0];
  }

  const pointers = new Map();
  /** What the first pointer is doing: `{start, near, shapeId, isDrag, held}`. */
  let gesture = null;
  const onScreen = (event) => [event.clientX, event.clientY];
  const typeOf = (event) => (event.pointerType === "mouse" ? "mouse" : "touch");

  function pointerdown(event) {
    if (event.button > 0) return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, onScreen(event));
    if (pointers.size > 1) return Object.assign(gesture, { isDrag: true, held: null });
    const start = onScreen(event);
    const near = nearest(viewport.pointAt(start), REACH_PX[typeOf(event)]);
    gesture = { start, near, shapeId: event.target.dataset.shape ?? null };
  }

  function beginDrag() {
    const { near, start } = gesture;
    gesture.isDrag = true;
    if (!near) return;
    if (near.isMiddle) editor.split(near.index);
    else if (!editor.drawing) editor.draft.remember();
    if (!near.isMiddle && !editor.drawing) editor.corner = near.index;
    // It moves by as much as the finger does, and so need not hide beneath it.
    const point = editor.handles[near.index + !!near.isMiddle];
    gesture.held = { point, offset: viewport.pointAt(start).map((value, axis) => point[axis] - value) };
  }

  function pointermove(event) {
    const [before, now] = [pointers.get(event.pointerId), onScreen(event)];
    if (!before || (!gesture.isDrag && distance(gesture.start, now) < SLIP_PX[typeOf(event)])) return;
    if (!gesture.isDrag) beginDrag();
    pointers.set(event.pointerId, now);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (gesture.held) {
      const { point, offset } = gesture.held;
      point.splice(0, 2, ...inPicture(viewport.pointAt(now).map((value, axis) => value + offset[axis])));
      draw();
    } else if (other) {
      const between = (one) => viewport.pointAt(one.map((value, axis) => (value + other[axis]) / 2));
      viewport.move(distance(now, other) / (distance(before, other) || 1), between(before), between(now));
    } else viewport.move(1, viewport.pointAt(before), viewport.pointAt(now));
  }

  function pointerup(event) {
    if (!pointers.delete(event.pointerId) || pointers.size) return;
    const { start, near, shapeId, isDrag } = gesture;
    if (isDrag || event.type === "pointercancel") editor.changed();
    else if (editor.drawing || (editor.isPlacing && !near)) place(inPicture(viewport.pointAt(start)));
    else if (near?.isMiddle) editor.split(near.index);
    else if (near) editor.select(editor.selected, near.index);
    else if (editor.tab !== "ground") {
      editor.tab = shapeId ? "shapes" : editor.tab;
      editor.select(shapeId);
    }
  }

  /** A plain wheel goes on scrolling the page until the picture is zoomed. A touchpad's pinch comes with Ctrl. */
  function wheel(event) {
    if (!event.ctrlKey && viewport.zoom === 1) return;
    event.preventDefault();
    viewport.move(2 ** -Math.max(-0.5, Math.min(event.deltaY / 100, 0.5)), viewport.pointAt(onScreen(event)));
  }

  function keydown(event) {
    if (!editor.isPlacing || event.target !== surface) return;
    if (ARROWS[event.key]) {
      crosshair = stepped(crosshair, event.key, event.shiftKey ? 50 : 10);
      viewport.move(1, crosshair, viewport.centre);
    } else if (event.key === " ") place([...crosshair]);
    else if (event.key === "Enter") editor.finish();
    else if (event.key === "Escape") editor.cancel();
    else if (event.key === "Backspace") editor.undo();
    else return;
    event.preventDefault();
  }

  const listeners = { pointerdown, pointermove, pointerup, pointercancel: pointerup, wheel, keydown };
  for (const [name, listener] of Object.entries(listeners))
    surface.addEventListener(name, listener, { passive: false });
  for (const name of ["draw", "grid"]) editor.addEventListener(name, redraw);
  viewport.addEventListener("move", redraw);
  const sizeWatcher = new ResizeObserver(redraw);
  sizeWatcher.observe(element);
  signal.addEventListener("abort", () => sizeWatcher.disconnect());
  return element;
}
