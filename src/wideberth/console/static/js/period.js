// Spans of time as a page's address names them, and their hours and days in the browser's time zone.

import { health } from "./feed.js";

const HOUR_S = 3600;

const now = () => new Date(1000 * health.unix_s);

/** By the calendar, since a day may have 23 or 25 hours. */
const at = (date, days, hour = 0) => new Date(date.getFullYear(), date.getMonth(), date.getDate() + days, hour) / 1000;

const hourStart = (date) => Math.floor(date / 1000) - 60 * date.getMinutes() - date.getSeconds();

const typed = (text) => new Date(text) / 1000 || null;

function night() {
  const days = now().getHours() >= 22 ? 0 : -1;
  return [at(now(), days, 22), at(now(), days + 1, 6)];
}

/** Each has a label, and gives its first and last moment from the address's query. */
export const PERIODS = {
  any: ["Any time", () => [null, null]],
  today: ["Today", () => [at(now(), 0), at(now(), 1)]],
  yesterday: ["Yesterday", () => [at(now(), -1), at(now(), 0)]],
  night: ["Last night, 22:00 to 06:00", night],
  "24h": ["Last 24 hours", () => [hourStart(now()) - 23 * HOUR_S, hourStart(now()) + HOUR_S]],
  "7d": ["Last 7 days", () => [at(now(), -6), at(now(), 1)]],
  "30d": ["Last 30 days", () => [at(now(), -29), at(now(), 1)]],
  day: ["One day…", ({ day }) => [0, 1].map((days) => at(new Date(`${day}T12:00`), days) || null)],
  range: ["From … to …", ({ from, to }) => [typed(from), typed(to)]],
};

/** In Unix seconds. An end that is open is null. */
export function span(query, fallback) {
  const [since, until] = PERIODS[Object.hasOwn(PERIODS, query.period) ? query.period : fallback][1](query);
  return { since, until };
}

/** As a `datetime-local` input has it. */
export function localText(unixS) {
  const date = new Date(1000 * unixS);
  return new Date(date - 60000 * date.getTimezoneOffset()).toISOString().slice(0, 16);
}

const UNITS = [
  { name: "hour", upToDays: 2.1, next: (date) => hourStart(date) + HOUR_S },
  { name: "day", upToDays: 93, next: (date) => at(date, 1) },
  { name: "month", upToDays: Infinity, next: (date) => new Date(date.getFullYear(), date.getMonth() + 1) / 1000 },
];

/** Cuts a span into hours, days or months: `edges` has each one's start, and then the span's end. */
export function divide(since, until) {
  const unit = UNITS.find(({ upToDays }) => until - since <= upToDays * 24 * HOUR_S);
  const edges = [since];
  while (edges.at(-1) < until) edges.push(Math.min(unit.next(new Date(1000 * edges.at(-1))), until));
  return { unit: unit.name, edges };
}
