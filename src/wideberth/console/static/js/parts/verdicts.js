// The buttons that give and take back a verdict.

import { send } from "../api.js";
import { h } from "../dom.js";
import { clock, words } from "../format.js";
import { may } from "../session.js";
import { actionButton, checkbox } from "./controls.js";
import { ask } from "./dialogs.js";
import { toast } from "./notices.js";
import { isAboutOnePerson, isOpen, isSameTrack } from "./steps.js";
import { still } from "./still.js";

const QUICKLY = { withinS: 8 };
const TEACHES = "This camera will doubt whatever looks just like what is in the box, most of all on this spot.";

async function undo(id) {
  await send("DELETE", `/verdicts/${id}`, undefined, {}, QUICKLY);
  toast("The verdict was undone");
}

export function verdictNote({ judgement }, changed) {
  if (!judgement) return null;
  const { id, verdict, by, unix_s, mask } = judgement;
  const text = [
    `Marked as ${words(verdict)}`,
    by && `by ${by}`,
    unix_s && `at ${clock(unix_s)}`,
    mask && "with a mask",
  ];
  return [
    h("span", { class: "quiet" }, text.filter(Boolean).join(" ")),
    may("operator") && actionButton({}, () => undo(id).finally(changed), "Undo"),
  ];
}

/**
 * `step` is on screen, and `shown` are all the steps that the operator has had before them: a verdict names its
 * events, so it covers nobody who came in since. `judged` is awaited after one, and `changed` called after a refusal.
 */
export function verdictButtons({ incident, step, shown, judged, changed }) {
  if (!may("operator")) return [];

  async function judge(verdict, alerts, more) {
    const events = alerts.map(({ event }) => event.id);
    const replaces = [...new Set(alerts.flatMap(({ judgement }) => judgement?.id ?? []))];
    try {
      const body = { verdict, events, replaces, ...more };
      const { id, taught } = await send("POST", `/incidents/${incident.id}/verdicts`, body, {}, QUICKLY);
      const outcome = taught ? ". The camera has been taught" : ". This picture could not teach the camera";
      toast(
        `Marked as ${words(verdict)}${verdict === "not_a_person" && incident.can_teach ? outcome : ""}`,
        actionButton({}, () => undo(id), "Undo"),
      );
    } catch (error) {
      changed();
      throw error;
    }
    await judged(events);
  }

  const open = shown.filter(isOpen);
  const unjudged = open.flatMap(({ alerts }) => alerts).filter(({ judgement }) => !judgement);
  const theirs = shown.filter((one) => one === step || isSameTrack(one, step)).flatMap(({ alerts }) => alerts);
  const notAPerson = () =>
    ask(
      "Not a person",
      "Confirm",
      (values) => judge("not_a_person", theirs, { ignore_spot: !!values.ignore }),
      still(step, incident),
      incident.can_teach && h("p", { class: "quiet" }, TEACHES),
      incident.can_mask && checkbox("Also mask this spot: nobody who stands on it will alarm", { name: "ignore" }),
    );
  const label = open.length > 1 ? `Acknowledge ${open.length}` : "Acknowledge";
  return [
    open.length > 0 &&
      actionButton({ class: "primary", "aria-keyshortcuts": "a" }, () => judge("seen", unjudged), label),
    isAboutOnePerson(step) &&
      (step.judgement?.verdict ?? "seen") === "seen" && [
        actionButton({ "aria-keyshortcuts": "p" }, () => judge("allowed_person", theirs), "Allowed person"),
        h("button", { "aria-keyshortcuts": "n", onclick: notAPerson }, "Not a person"),
      ],
  ];
}
