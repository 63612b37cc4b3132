// A camera's settings in the form in which they are edited, and back again.
//
// A plan is plain data, so that it can be copied for undo and merged. Its shapes are filed by an id, which outlives
// their names: `{kind, name, points, ...rules}`.

export const KINDS = {
  zones: { label: "Zone", name: "zone", hint: "Click each corner of the place where no feet should be." },
  lines: { label: "Line", name: "line", hint: "Click the two ends. Whoever crosses it is counted each way." },
  masks: { label: "Ignore mask", name: "mask", hint: "Click each corner. Whoever stands there is ignored." },
  privacy_masks: {
    label: "Privacy mask",
    name: "private",
    hint: "Click each corner. It is blacked out of every picture.",
  },
};
/** Where distancing applies. It is drawn like the others, but a camera has one at most. */
export const AREA = "area";
export const kindOf = (kind) =>
  KINDS[kind] ?? {
    label: "Distancing area",
    name: "distancing",
    hint: "Click each corner. Distances count only there.",
  };

const POINT_KEYS = ["points", "pixel", "corners", "marks"];

export const isMapping = (value) => value?.constructor === Object;

export const isSameShape = ([w1, h1], [w2, h2]) => Math.abs((w1 * h2) / (h1 * w2) - 1) <= 0.02;

export const mapValues = (mapping, change) =>
  Object.fromEntries(Object.entries(mapping).map(([key, value]) => [key, change(value, key)]));

let lastId = 0;
export const newId = () => `shape-${++lastId}`;

/** `pictureSize` is for a camera that has no `frame_size`. */
export function toPlan(settings, pictureSize) {
  const { frame_size, zones, lines, masks, privacy_masks, ...keys } = structuredClone(settings);
  const { area, ...distancing } = keys.distancing ?? {};
  const polygons = (kind, named) => Object.entries(named).map(([name, points]) => ({ kind, name, points }));
  const shapes = [
    ...Object.entries(zones).map(([name, { polygon, ...rules }]) => ({
      kind: "zones",
      name,
      points: polygon,
      ...rules,
    })),
    ...Object.entries(lines).map(([name, { from, to, ...rules }]) => ({
      kind: "lines",
      name,
      points: [from, to],
      ...rules,
    })),
    ...polygons("masks", masks),
    ...polygons("privacy_masks", privacy_masks),
  ];
  return {
    ...keys,
    size: frame_size ?? pictureSize,
    distancing: keys.distancing && distancing,
    shapes: Object.fromEntries([
      ...shapes.map((shape) => [newId(), shape]),
      ...(area ? [[AREA, { kind: AREA, name: kindOf(AREA).name, points: area }]] : []),
    ]),
  };
}

/** As it stands in the site file. */
export function shapeKeys({ kind, name, points, ...rules }) {
  if (kind === "lines") return { from: points[0], to: points[1], ...rules };
  return kind === "zones" ? { polygon: points, ...rules } : points;
}

export function toSettings({ size, shapes, distancing, ...keys }) {
  const named = (_, kind) =>
    Object.fromEntries(
      Object.values(shapes)
        .filter((shape) => shape.kind === kind)
        .map((shape) => [shape.name, shapeKeys(shape)]),
    );
  return {
    ...keys,
    ...mapValues(KINDS, named),
    frame_size: size,
    distancing: distancing && { ...distancing, area: shapes[AREA]?.points },
  };
}

/** The size of a frame, `{size, rotate}`, once its picture is turned to `rotate`. */
export const turnedSize = (frame, rotate) => ((rotate - frame.rotate) % 180 ? frame.size.toReversed() : frame.size);

/** Takes a point, or a list of them, from one frame to the same place in another. */
export function mover(from, to) {
  const turns = ((to.rotate - from.rotate + 360) % 360) / 90;
  const isStill = !turns && String(from.size) === String(to.size);
  return function move(point) {
    if (!point.length || Array.isArray(point[0])) return point.map(move);
    if (isStill) return point;
    let [x, y] = [point[0] / from.size[0], point[1] / from.size[1]];
    for (let turn = 0; turn < turns; turn += 1) [x, y] = [1 - y, x];
    return [+(x * to.size[0]).toFixed(2), +(y * to.size[1]).toFixed(2)];
  };
}

export function reframed(plan, { size, rotate }) {
  const move = mover(plan, { size, rotate });
  const walk = (node, key) => {
    if (POINT_KEYS.includes(key)) return move(node);
    return Array.isArray(node) ? node.map(walk) : isMapping(node) ? mapValues(node, walk) : node;
  };
  return { ...walk(plan), size, rotate };
}

export function freeName(plan, kind, stem, first = 1) {
  const taken = new Set(Object.values(plan.shapes).map((shape) => shape.kind === kind && shape.name));
  for (let number = first; ; number += 1) if (!taken.has(`${stem} ${number}`)) return `${stem} ${number}`;
}
