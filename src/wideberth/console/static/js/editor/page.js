import { cameraPath, getPatiently, send } from "../api.js";
import { h, put, putKeepingFocus } from "../dom.js";
import { cameraHealth, until } from "../feed.js";
import { capital } from "../format.js";
import { cameraLink } from "../links.js";
import { heading } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { liveView } from "../parts/live-view.js";
import { toast } from "../parts/notices.js";
import { board } from "./board.js";
import { sourceCard, switchesCard } from "./camera-panel.js";
import { Draft, KINDS } from "./draft.js";
import { Editor } from "./editor.js";
import { gridVerdict, groundPanel } from "./ground-panel.js";
import { shapesPanel } from "./shapes-panel.js";

const TABS = { shapes: "Shapes", ground: "Calibrate", camera: "Camera" };
const KEYS = "By keyboard: arrows move, Space places a point";

function hint({ drawing, selected, tab, draft }) {
  if (drawing) return `${KINDS[drawing.kind].hint} ${KEYS}, Enter finishes.`;
  if (tab === "ground") return `Click points far apart on the ground, in order. Drag one to move it. ${KEYS}.`;
  if (selected)
    return "Drag a corner to move it, or the middle of an edge to add one. By keyboard: Tab to a corner, then arrows or Delete.";
  return draft.isStretched
    ? "The picture's shape has changed, and the shapes were stretched to fit. Check each, then save."
    : "Add a shape, or click one to change it.";
}

function following(editor, element, build) {
  editor.addEventListener("panel", () => putKeepingFocus(element, build()));
  return element;
}

function workspace(name, stored, signal) {
  const editor = new Editor(new Draft(stored, cameraHealth(name).size_px));
  const [surface, fault, verdict] = [
    board(editor, signal),
    h("p", { class: "fault", role: "alert" }),
    h("div", { class: "stack" }),
  ];
  let isSaved = false;

  async function save() {
    editor.finish();
    try {
      if (editor.draft.fault()) throw new Error(editor.draft.fault());
      const patch = editor.draft.patch();
      if (patch) await send("PATCH", cameraPath(name), patch);
      isSaved = true;
      toast(patch ? "Saved, and in force" : "Nothing has changed");
      location.hash = cameraLink(name);
    } catch (error) {
      fault.textContent = capital(error.message.replace(/^.*?cameras\..*?\./, ""));
    }
  }

  function begin(kind) {
    editor.begin(kind);
    surface.focus({ preventScroll: true });
  }

  const tool = ([kind, { label }]) =>
    h(
      "button",
      { "aria-pressed": String(editor.drawing?.kind === kind), onclick: () => begin(kind) },
      icon("add"),
      label,
    );
  const tab = ([id, label]) =>
    h("button", { "aria-pressed": String(editor.tab === id), onclick: () => editor.show(id) }, label);
  const drawingButtons = () => [
    h("button", { class: "primary", disabled: !editor.canFinish, onclick: () => editor.finish() }, "Finish"),
    h("button", { disabled: !editor.drawing.points.length, onclick: () => editor.undoPoint() }, "Undo a point"),
    h("button", { class: "plain", onclick: () => editor.select(null) }, "Cancel"),
  ];
  const panels = {
    shapes: () => shapesPanel(editor),
    ground: () => groundPanel(editor, verdict),
    camera: () => [switchesCard(editor), sourceCard(name, stored.source_is_editable)],
  };
  const tools = following(editor, h("div", { class: "row" }), () => Object.entries(KINDS).map(tool));
  const below = following(editor, h("div", { class: "stack" }), () => [
    editor.drawing && h("div", { class: "row" }, drawingButtons()),
    h("p", { class: "hint" }, hint(editor)),
  ]);
  const side = following(editor, h("div", { class: "stack" }), () => [
    h("div", { class: "row" }, Object.entries(TABS).map(tab)),
    panels[editor.tab](),
  ]);
  editor.addEventListener("grid", () => put(verdict, gridVerdict(editor)));
  editor.addEventListener("finish", () => {
    const input = side.querySelector("[name=name]");
    input.focus({ preventScroll: true });
    input.select();
  });
  for (const leaving of ["beforeleave", "beforeunload"]) {
    addEventListener(
      leaving,
      (event) => !isSaved && cameraHealth(name) && editor.draft.patch() && event.preventDefault(),
      { signal },
    );
  }
  editor.changed();
  const picture = liveView(name, signal, { intervalMs: 500, layer: surface });
  return [
    heading(
      `Set up ${name}`,
      h("a", { class: "button plain", href: cameraLink(name) }, "Back"),
      h("button", { class: "primary", onclick: save }, "Save"),
    ),
    fault,
    h("div", { class: "beside" }, h("div", { class: "stack" }, tools, picture, below), side),
  ];
}

export function editorPage(signal, name) {
  const page = h("div", { class: "stack" });

  async function open() {
    const stored = await getPatiently(cameraPath(name), {}, signal);
    if (!cameraHealth(name).size_px) {
      const waited = new AbortController();
      const waiting = h(
        "div",
        { class: "stack" },
        liveView(name, waited.signal),
        h("p", { class: "hint" }, "Drawing starts with the camera's first picture."),
      );
      put(
        page,
        heading(`Set up ${name}`),
        h("div", { class: "beside" }, waiting, sourceCard(name, stored.source_is_editable)),
      );
      await until(() => signal.aborted || cameraHealth(name)?.size_px);
      waited.abort();
    }
    if (!signal.aborted) put(page, workspace(name, stored, signal));
  }

  open();
  return page;
}
