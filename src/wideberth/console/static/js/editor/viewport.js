// The camera's picture under the drawing, and which part of it is in view.

import { cameraPath, request, sleep, url } from "../api.js";
import { h } from "../dom.js";
import { turnedSize } from "./plan.js";

const MAX_ZOOM = 12;
const REFRESH_MS = 700;

/** It raises `move` when another part comes into view. Points are the plan's, unless they are named as the screen's. */
export class Viewport extends EventTarget {
  canvas = h("canvas", { role: "img", "aria-label": "The camera's view" });
  zoom = 1;
  /** Of the part in view, as shares of the picture, so that it outlives a change of the plan's size. */
  #corner = [0, 0];
  #picture = null;
  #painted = [];

  constructor(draft, signal) {
    super();
    this.draft = draft;
    this.#keepFetching(signal);
  }

  /** As SVG's `viewBox`. */
  get box() {
    const { size } = this.draft.plan;
    return [...this.#corner.map((share, axis) => share * size[axis]), ...size.map((side) => side / this.zoom)];
  }

  /** The plan's pixels to one of the screen's. */
  get unit() {
    return this.box[2] / (this.canvas.clientWidth || 1);
  }

  pointAt([screenX, screenY]) {
    const [{ left, top, width, height }, [x, y, across, down]] = [this.canvas.getBoundingClientRect(), this.box];
    return [x + ((screenX - left) / width) * across, y + ((screenY - top) / height) * down];
  }

  /** Zooms by `factor` around `point`, and then brings `point` to where `to` was. */
  move(factor, point, to = point) {
    const { size } = this.draft.plan;
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MAX_ZOOM);
    this.#corner = this.#corner.map((start, axis) => {
      const wanted = point[axis] / size[axis] - ((to[axis] / size[axis] - start) * this.zoom) / zoom;
      return Math.min(Math.max(wanted, 0), 1 - 1 / zoom);
    });
    this.zoom = zoom;
    this.dispatchEvent(new Event("move"));
  }

  get centre() {
    const [x, y, across, down] = this.box;
    return [x + across / 2, y + down / 2];
  }

  /** The picture comes as it is saved, so a turn that is not yet saved is made here. */
  paint() {
    const { canvas, draft } = this;
    const state = [this.#picture, ...this.box, draft.plan.rotate, draft.base.rotate, canvas.clientWidth];
    if (state.every((value, index) => value === this.#painted[index])) return; // as at each step of a drag
    this.#painted = state;
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
    if (!this.#picture) return;
    const [context, [x, y, across, down]] = [canvas.getContext("2d"), this.box];
    const [width, height] = turnedSize(draft.plan, draft.base.rotate);
    context.scale(canvas.width / across, canvas.height / down);
    context.translate(draft.plan.size[0] / 2 - x, draft.plan.size[1] / 2 - y);
    context.rotate(((draft.plan.rotate - draft.base.rotate) * Math.PI) / 180);
    context.drawImage(this.#picture, -width / 2, -height / 2, width, height);
  }

  async #keepFetching(signal) {
    while (!signal.aborted) {
      const within = AbortSignal.any([signal, AbortSignal.timeout(10000)]);
      try {
        if (!document.hidden) {
          const answer = await request("GET", url(`${cameraPath(this.draft.base.name)}/frame.jpg`), undefined, within);
          const picture = await createImageBitmap(await answer.blob());
          this.#picture?.close();
          this.#picture = picture;
          this.paint();
        }
      } catch {
        // The last picture does as well to draw on, and the strip says that the camera cannot see.
      }
      await sleep(REFRESH_MS);
    }
  }
}
