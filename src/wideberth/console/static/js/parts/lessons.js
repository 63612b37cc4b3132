// What verdicts have taught a camera, and making it forget.

import { cameraPath, get, send } from "../api.js";
import { h, putIfChanged, svg } from "../dom.js";
import { capital, clock, day, plural, words } from "../format.js";
import { may } from "../session.js";
import { actionButton } from "./controls.js";
import { ask } from "./dialogs.js";
import { openIncident } from "./incident-dialog.js";
import { toast } from "./notices.js";
import { keepFresh } from "./refresh.js";

const REFRESH_MS = 5000;

const isThing = ({ verdict }) => verdict === "not_a_person";

function closeUp({ id, picture, incident, box: [left, top, right, bottom] }) {
  const mark = svg("rect", { x: left, y: top, width: right - left, height: bottom - top });
  return h(
    "button",
    { class: "close-up", "aria-label": "Its incident", disabled: !incident, onclick: () => openIncident(incident, id) },
    h("img", { src: picture, alt: "", loading: "lazy" }),
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, mark),
  );
}

function row(lesson, forget) {
  const { verdict, unix_s, by, held, expires_unix_s } = lesson;
  const effect = held ? `Has doubted ${plural(held, "look-alike")} since Wideberth started.` : "";
  return h(
    "li",
    {},
    h("div", {}, closeUp(lesson)),
    h(
      "div",
      {},
      h(
        "div",
        { class: "row apart" },
        h("strong", {}, capital(words(verdict))),
        may("administrator") && actionButton({}, () => forget(lesson), "Forget"),
      ),
      h("small", {}, `${day(unix_s)}, ${clock(unix_s)}`, by && ` · by ${by}`),
      h("small", {}, `${effect} Kept until ${day(expires_unix_s)}.`),
    ),
  );
}

function summary({ cannot_learn, in_force, plainly_seen, lessons }) {
  const things = lessons.filter(isThing).length;
  if (cannot_learn) return `This camera does not learn: ${cannot_learn}.`;
  if (!things) return "Mark a false alarm as Not a person, and this camera will doubt what looks like it.";
  const people = lessons.length - things + plainly_seen;
  const confirmed = people === 1 ? "the person" : `any of the ${people} people`;
  return [
    `It doubts what looks very like ${things === 1 ? "this thing" : `these ${things} things`}`,
    people ? `, unless that is as much like ${confirmed} whom it has confirmed.` : ".",
    in_force === things ? "" : " The camera has yet to take the latest change.",
  ];
}

export function lessonsCard(name, signal) {
  const path = `${cameraPath(name)}/lessons`;
  const content = h("div", { class: "stack" });

  async function forget(lesson) {
    await send("DELETE", lesson ? `${path}/${encodeURIComponent(lesson.id)}` : path);
    toast("Forgotten");
    await refresh();
  }

  const forgetAll = () =>
    ask(
      "Forget every lesson",
      "Forget",
      () => forget(),
      h("p", {}, "Whatever they held back will alarm again. The verdicts stay, and so do any masks."),
    );
  const { fault, refresh } = keepFresh(
    async (signal) => {
      const learnt = await get(path, {}, signal);
      const lessons = learnt.lessons.toSorted((one, other) => isThing(other) - isThing(one));
      putIfChanged(content, learnt, () => [
        h(
          "div",
          { class: "row apart" },
          h("h2", {}, "Learnt from verdicts"),
          may("administrator") && lessons.length > 1 && h("button", { onclick: forgetAll }, "Forget all"),
        ),
        h("p", { class: "quiet" }, summary(learnt)),
        lessons.length > 0 &&
          h(
            "ul",
            { class: "lessons" },
            lessons.map((lesson) => row(lesson, forget)),
          ),
      ]);
    },
    signal,
    { idleMs: REFRESH_MS },
  );
  return h("section", { class: "card stack" }, content, fault);
}
