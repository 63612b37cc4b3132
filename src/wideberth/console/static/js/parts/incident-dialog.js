// One incident: its clips, and the operator's verdict.

import { get, send } from "../api.js";
import { h, put, putIfChanged } from "../dom.js";
import { clock, day, words } from "../format.js";
import { checkbox } from "./controls.js";
import { ask, openDialog } from "./dialogs.js";
import { toast } from "./notices.js";
import { still } from "./still.js";

const LEAD_IN_S = 3;
const REFRESH_MS = 1500;
const CLIP_DUE_S = 90;

function player(incident, clip) {
  const startS = Math.max(incident.unix_s - clip.unix_s - LEAD_IN_S, 0);
  const attributes = { src: `${clip.url}#t=${startS.toFixed(1)}`, poster: incident.snapshot };
  const video = h("video", {
    class: "player",
    controls: true,
    autoplay: true,
    loop: true,
    playsinline: true,
    ...attributes,
  });
  video.muted = true;
  return video;
}

function withoutClip(incident) {
  const isDue = Date.now() / 1000 - incident.last_unix_s < CLIP_DUE_S;
  return [
    incident.snapshot && h("img", { class: "player", src: incident.snapshot, alt: "The snapshot" }),
    h("small", {}, isDue ? "Its clip is still being recorded." : "It has no clip."),
  ];
}

function verdictButtons(incident, dialog) {
  const { id, event } = incident;

  async function judge(verdict, more) {
    await send("POST", `/incidents/${id}/acknowledge`, { verdict, ...more });
    dialog.close();
    toast(`Marked as ${words(verdict)}`);
  }

  const notAPerson = () =>
    ask(
      "Not a person",
      "Confirm",
      (values) => judge("not_a_person", { ignore_spot: !!values.ignore }),
      still(incident),
      h("p", { class: "quiet" }, "The model is taught that what is in the box is not a person."),
      checkbox("It is a fixture: never alarm on this spot again", { name: "ignore" }),
    );
  return [
    h("button", { class: "primary", onclick: () => judge("seen") }, "Acknowledge"),
    event.box &&
      !event.boxes && [
        h("button", { onclick: () => judge("allowed_person") }, "Allowed person"),
        h("button", { onclick: notAPerson }, "Not a person"),
      ],
  ];
}

export async function openIncident(id) {
  let incident = await get(`/incidents/${id}`);
  const [screen, parts, buttons] = [
    h("div", { class: "stack" }),
    h("div", { class: "row" }),
    h("div", { class: "row" }),
  ];
  const when = `${incident.event.camera} · ${day(incident.unix_s)}, ${clock(incident.unix_s)}`;
  const dialog = openDialog(incident.event.text, [h("p", { class: "quiet" }, when), screen, parts, buttons], {
    wide: true,
  });

  function show() {
    const { clips } = incident;
    putIfChanged(screen, clips[0] ?? [incident.snapshot], () =>
      clips.length ? player(incident, clips[0]) : withoutClip(incident),
    );
    const part = (clip) =>
      h("button", { onclick: () => put(screen, player(incident, clip)) }, `From ${clock(clip.unix_s)}`);
    // A warning may become an alarm while the dialog is open, and a verdict is about the newer event.
    putIfChanged(buttons, [incident.event.id, incident.snapshot], () => verdictButtons(incident, dialog));
    putIfChanged(parts, clips, () => clips.length > 1 && clips.map(part));
  }

  const refresh = setInterval(async () => {
    incident = await get(`/incidents/${id}`);
    show();
  }, REFRESH_MS);
  dialog.signal.addEventListener("abort", () => clearInterval(refresh));
  show();
  buttons.firstChild.focus({ preventScroll: true });
}
