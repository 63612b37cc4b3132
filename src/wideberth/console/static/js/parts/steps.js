// An incident's alerts, as the steps by which it is looked through.

import { kinds } from "../kinds.js";

export const isSameTrack = (a, b) => !!a.event.tracks?.length && String(a.event.tracks) === String(b.event.tracks);

export const isAboutOnePerson = ({ event }) => !!event.box && !event.boxes;

/** Each step is an alert, and has in `alerts` itself and the early warnings that led to it. */
export function stepsOf(alerts) {
  let steps = [];
  for (const alert of alerts) {
    const isAlarm = (one) => kinds[one.event.kind]?.is_alarm;
    const warnings = isAlarm(alert) ? steps.filter((step) => !isAlarm(step) && isSameTrack(step, alert)) : [];
    steps = steps.filter((step) => !warnings.includes(step));
    steps.push({ ...alert, alerts: [...warnings.flatMap((step) => step.alerts), alert] });
  }
  return steps;
}

export const isOpen = (step) => step.alerts.some((alert) => !alert.judgement);
