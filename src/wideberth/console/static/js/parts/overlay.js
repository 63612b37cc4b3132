// Zones, lines, people and distances, drawn over a live picture.

import { svg } from "../dom.js";
import { above, arrow, box, label, shape } from "./marks.js";

const AHEAD_S = 2;

const feet = ({ box: [left, , right, bottom] }) => [(left + right) / 2, bottom];

function person(track, unit) {
  const [x, y] = feet(track);
  const [dx, dy] = (track.velocity_px_s ?? [0, 0]).map((speed) => speed * AHEAD_S);
  return [
    box("person", track.box),
    track.velocity_px_s && svg("path", { class: "heading", d: `M${x} ${y}l${dx} ${dy}` }),
    track.velocity_px_s && svg("circle", { class: "heading", cx: x, cy: y, r: 2 * unit }),
    track.label !== "person" && label("", track.label, [x, track.box[1]], unit),
  ];
}

/** In a huddle the figures would cover each other, so only the smallest is written. */
function gaps({ close, tracks }, unit) {
  const written = [];
  return close
    .toSorted((a, b) => a.distance_m - b.distance_m)
    .map(({ tracks: ids, distance_m }) => {
      const ends = tracks.filter((track) => ids.includes(track.id)).map(feet);
      if (ends.length < 2) return null;
      const [x, y] = above(ends);
      const hasRoom = written.every(([x0, y0]) => Math.abs(x - x0) > 46 * unit || Math.abs(y - y0) > 16 * unit);
      if (hasRoom) written.push([x, y]);
      const figure = hasRoom && label("too_close", `${distance_m.toFixed(1)} m`, [x, y + 30 * unit], unit);
      return [shape("too_close", ends), figure];
    });
}

/** Vehicles' places on the ground, and the spots where one is about to meet someone or just did not. */
function traffic({ footprints, collisions, near_misses }, unit) {
  const spot = ([x, y], text) => [
    svg("circle", { class: "danger-spot", cx: x, cy: y, r: 12 * unit }),
    label("alarm", text, [x, y + 36 * unit], unit),
  ];
  const footprint = ({ corners, km_h }) => {
    const below = [above(corners)[0], Math.max(...corners.map(([, y]) => y)) + 22 * unit];
    return corners.length > 2 && [shape("vehicle", corners), km_h > 0 && label("", `${km_h} km/h`, below, unit)];
  };
  return [
    footprints.map(footprint),
    collisions.map(({ at, ttc_s }) => spot(at, `collision in ${ttc_s.toFixed(1)} s`)),
    near_misses.map(({ at, distance_m }) => spot(at, `near miss: ${distance_m.toFixed(1)} m`)),
  ];
}

/** Zones take their colour from the camera's health and not from the picture, which may be old. */
export function overlay(view, camera, unit) {
  if (!view.tracks) return [];
  const outlines = new Map(Object.entries(view.zones));
  const zones = camera.zones.filter((zone) => outlines.has(zone.name));
  const lines = Object.entries(view.lines);
  const isLive = ["watching", "tampered"].includes(camera.state);
  return [
    view.masks.map((mask) => shape("masks", mask)),
    zones.map((zone) => shape(zone.status, outlines.get(zone.name))),
    lines.map(([, line]) => arrow("lines", line.ends, unit)),
    isLive && [view.tracks.map((track) => person(track, unit)), gaps(view, unit), traffic(view, unit)],
    zones.map((zone) => label(zone.status, `${zone.name}: ${zone.status}`, above(outlines.get(zone.name)), unit)),
    lines.map(([name, line]) =>
      label("lines", `${name}: ${line.left_to_right} | ${line.right_to_left}`, above(line.ends), unit),
    ),
  ];
}
