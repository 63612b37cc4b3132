// Counts as bars. A finger, the mouse or the arrow keys pick one, and its figure is written beneath.

import { h, put } from "../dom.js";

/** Gives `element` and `show(bars)`, for bars that have a `count`, a `name`, and an `href` to their events. */
export function barChart(label) {
  const plot = h("div", { class: "bars", role: "slider", tabindex: 0, "aria-label": label, "aria-valuemin": 0 });
  const [ends, reading] = [h("div", { class: "row apart" }), h("div", { class: "row apart reading" })];
  const [figure, link] = [h("span"), h("a", {}, "See these")];
  let [bars, picked] = [[], null];

  function read() {
    const most = Math.max(...bars.map(({ count }) => count));
    const index = picked ?? bars.findIndex(({ count }) => count === most);
    const { count, name, href } = bars[index];
    figure.textContent = `${picked === null ? "Most, " : ""}${name}: ${count}`;
    Object.assign(link, { href, hidden: !count });
    Object.assign(plot, { ariaValueMax: bars.length - 1, ariaValueNow: index, ariaValueText: figure.textContent });
    [...plot.children].forEach((column, own) => column.classList.toggle("picked", own === picked));
  }

  function pick(index) {
    picked = Math.min(Math.max(index, 0), bars.length - 1);
    read();
  }

  function show(next) {
    if (next.length !== bars.length) picked = null;
    bars = next;
    const most = Math.max(...bars.map(({ count }) => count));
    const column = ({ count }) => {
      const bar = h("div", { class: !count && "none" });
      bar.style.height = `${(100 * count) / most}%`;
      return h("div", {}, bar);
    };
    put(plot, bars.map(column));
    put(ends, h("small", {}, bars[0].name), h("small", {}, bars.at(-1).name));
    read();
  }

  for (const type of ["pointerdown", "pointermove"]) {
    plot.addEventListener(type, ({ clientX }) => {
      const { left, width } = plot.getBoundingClientRect();
      pick(Math.floor((bars.length * (clientX - left)) / width));
    });
  }
  plot.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) pick(Number(plot.ariaValueNow) + step);
  });
  return { element: h("div", { class: "chart" }, plot, ends, put(reading, figure, link)), show };
}
