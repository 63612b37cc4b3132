// Comparing plans: the patch from one to another, and the merge of two that grew from the same one.

import { AREA, freeName, isMapping, kindOf } from "./plan.js";

const keysOf = (...mappings) => [...new Set(mappings.flatMap(Object.keys))];
const own = (mapping, key) => (Object.hasOwn(mapping, key) ? mapping[key] : undefined);

/** The JSON merge patch from `before` to `after`, or undefined if there is none. */
export function difference(before, after) {
  if (!isMapping(before) || !isMapping(after))
    return JSON.stringify(before ?? null) === JSON.stringify(after ?? null) ? undefined : (after ?? null);
  const changes = keysOf(before, after).map((key) => [key, difference(own(before, key), own(after, key))]);
  const real = changes.filter(([, change]) => change !== undefined);
  return real.length ? Object.fromEntries(real) : undefined;
}

const isSame = (a, b) => difference(a, b) === undefined;

/** `theirs`, with each shape under the id that it has in `base`. One is known by its name, or else by its corners. */
export function withIdsOf(base, theirs) {
  const [left, ids] = [new Map(Object.entries(base.shapes)), new Map()];
  for (const key of ["name", "points"]) {
    for (const [id, shape] of Object.entries(theirs.shapes)) {
      const [old] = [...left].find(([, one]) => one.kind === shape.kind && isSame(one[key], shape[key])) ?? [];
      if (!old || ids.has(id)) continue;
      ids.set(id, old);
      left.delete(old);
    }
  }
  const shapes = Object.entries(theirs.shapes).map(([id, shape]) => [ids.get(id) ?? id, shape]);
  return { ...theirs, shapes: Object.fromEntries(shapes) };
}

/**
 * The three plans must be in one frame. Gives the `plan`, and the `conflicts`, each `{path, mine, theirs}`.
 * `takesTheirs(path)` settles them. A list, such as a shape's corners, is one value.
 */
export function merge(base, mine, theirs, takesTheirs = () => false) {
  const conflicts = [];

  function merged(path, old, ours, other) {
    if (isSame(old, ours)) return other;
    if (isSame(old, other) || isSame(ours, other)) return ours;
    if ([old, ours, other].every(isMapping)) {
      const entries = keysOf(other, ours).map((key) => [key, merged([...path, key], old[key], ours[key], other[key])]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
    conflicts.push({ path, mine: ours, theirs: other });
    return takesTheirs(path) ? other : ours;
  }

  const plan = structuredClone(merged([], base, mine, theirs));
  // Two tabs will both call their first zone "zone 1". Both zones are kept, and ours gives way on the name.
  const saved = Object.entries(plan.shapes).filter(([id, { name }]) => theirs.shapes[id]?.name === name);
  for (const [id, shape] of Object.entries(plan.shapes)) {
    if (
      id === AREA ||
      !saved.some(([other, { kind, name }]) => other !== id && kind === shape.kind && name === shape.name)
    )
      continue;
    shape.name = freeName(plan, shape.kind, shape.name.replace(/ \d+$/, "") || kindOf(shape.kind).name, 2);
  }
  return { plan, conflicts };
}
