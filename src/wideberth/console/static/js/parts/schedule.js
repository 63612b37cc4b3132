// A zone's weekly schedule, in words and as a picture of the week.

import { h, svg } from "../dom.js";
import { capital } from "../format.js";

export const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/** Such as "Mon–Fri, Sun". */
function dayWords(days) {
  if (days.length === DAYS.length) return "every day";
  const runs = [];
  DAYS.forEach((day, index) => {
    if (!days.includes(day)) return;
    if (days.includes(DAYS[index - 1])) runs.at(-1)[1] = capital(day);
    else runs.push([capital(day)]);
  });
  return runs.map((run) => run.join("–")).join(", ");
}

export function scheduleWords({ time_zone, armed }) {
  const hours = ({ from, to }) => (from === "00:00" && to === "24:00" ? "all day" : `${from} to ${to}`);
  return `Armed ${armed.map((period) => `${dayWords(period.days)} ${hours(period)}`).join("; ")} (${time_zone})`;
}

/** A row for each day. A night belongs to the day on which it starts, and runs on into the next row. */
export function weekPicture({ armed }) {
  const hour = (clock) => clock.split(":").reduce((hours, minutes) => +hours + minutes / 60) || 0;
  const bar = (className, row, from, to) =>
    svg("rect", { class: className, x: 34 + 11 * from, y: 14 + 13 * (row % 7), width: 11 * (to - from), height: 10 });
  const bars = ({ days, from, to }) => {
    const [start, end] = [hour(from), hour(to)];
    return days
      .map((day) => DAYS.indexOf(day))
      .map((row) =>
        start <= end ? bar("on", row, start, end) : [bar("on", row, start, 24), bar("on", row + 1, 0, end)],
      );
  };
  return h(
    "div",
    { class: "week", "aria-hidden": "true" },
    svg(
      "svg",
      { viewBox: "0 0 306 104" },
      [0, 6, 12, 18, 24].map((at) => svg("text", { x: 34 + 11 * at, y: 9, "text-anchor": "middle" }, at)),
      DAYS.map((day, row) => [svg("text", { x: 0, y: 23 + 13 * row }, capital(day)), bar("off", row, 0, 24)]),
      armed.map(bars),
    ),
  );
}
