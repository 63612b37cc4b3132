import { cameraPath, getPatiently } from "../api.js";
import { h, put, putIfChanged, putKeepingFocus } from "../dom.js";
import { cameraHealth, onHealth, until } from "../feed.js";
import { cameraLink } from "../links.js";
import { actionButton, empty, heading } from "../parts/controls.js";
import { go, isDialogOpen } from "../parts/dialogs.js";
import { clearBeside, putBeside } from "../parts/field-faults.js";
import { icon } from "../parts/icons.js";
import { liveView } from "../parts/live-view.js";
import { toast } from "../parts/notices.js";
import { may } from "../session.js";
import { board } from "./board.js";
import { renameButton, settingsCard, sourceCard } from "./camera-panel.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";
import { gridVerdict, groundPanel } from "./ground-panel.js";
import { kindOf, KINDS } from "./plan.js";
import { leadTo, save, takeInSaved } from "./saving.js";
import { shapeList, shapesPanel } from "./shapes-panel.js";
import { Viewport } from "./viewport.js";

const TABS = { shapes: "Shapes", ground: "Calibrate", camera: "Camera" };
const STRETCHED =
  "The picture's shape has changed, and the shapes were stretched to fit. Check each, privacy masks first, and the calibration.";
const FRESH_S = 3;

/** What to do next, and how by keyboard. */
function hint({ drawing, shape, tab, method, isPlacing }) {
  const placing = "Arrows move, Space places a point";
  if (drawing) return [kindOf(drawing.kind).hint, `${placing}, Enter finishes.`];
  if (isPlacing && method === "walking") return ["Click the two ends of the length that you know.", `${placing}.`];
  if (isPlacing) return ["Click points far apart on the ground, in order. Drag one to move it.", `${placing}.`];
  if (shape)
    return [
      "Drag a corner to move it, or the middle of an edge to add one. Click a corner to delete it or split its edge.",
      "Tab to a corner, then arrows, Delete or +.",
    ];
  return [tab === "shapes" ? "Add a shape, or click one to change it." : ""];
}

const toggle = (isOn, onclick, ...label) => h("button", { "aria-pressed": String(isOn), onclick }, label);
const button = (label, isEnabled, onclick, attributes) =>
  h("button", { disabled: !isEnabled, onclick, ...attributes }, label);

/** Under the picture: what can be done to the drawing as it stands. */
function boardButtons(editor, viewport) {
  const { drawing, corner, canFinish, canRemoveCorner, hasEdges, canUndo, draft } = editor;
  const canRedo = draft.canRedo && !drawing;
  const zoom = (factor) => viewport.move(factor, editor.handles[editor.corner] ?? viewport.centre, viewport.centre);
  const build = () => [
    h(
      "div",
      { class: "row" },
      button("Undo", canUndo, () => editor.undo()),
      button("Redo", canRedo, () => editor.redo()),
      button("−", viewport.zoom > 1, () => zoom(0.5), { "aria-label": "Zoom out" }),
      button("+", true, () => zoom(2), { "aria-label": "Zoom in" }),
    ),
    h(
      "div",
      { class: "row" },
      drawing && [
        button("Finish", canFinish, () => editor.finish(), { class: "primary" }),
        button("Cancel", true, () => editor.cancel(), { class: "plain" }),
      ],
      hasEdges &&
        corner !== null && [
          button("Delete corner", canRemoveCorner, () => editor.removeCorner()),
          button("Split edge", true, () => editor.split(editor.corner)),
        ],
    ),
  ];
  return [
    [!!drawing, corner === null, canFinish, canRemoveCorner, hasEdges, canUndo, canRedo, viewport.zoom > 1],
    build,
  ];
}

/** Browsers keep text that is no number in such an input, and give its value as empty. */
function hasBadNumber(panel) {
  const input = [...panel.querySelectorAll("input")].find(({ validity }) => validity.badInput);
  return (
    !!input && putBeside(panel, input.name, input.type === "time" ? "Give the whole time" : "This is not a number")
  );
}

function workspace(name, stored, signal) {
  const draft = new Draft(name, stored, cameraHealth(name).size_px);
  const [editor, viewport] = [new Editor(draft), new Viewport(draft, signal)];
  const picture = board(editor, viewport, signal);
  const [tools, buttons, side, verdict] = ["row tools", "row apart", "stack", "stack"].map((name) =>
    h("div", { class: name }),
  );
  const [fault, advice] = [h("p", { class: "fault", role: "alert" }), h("p", { class: "hint" })];
  const [list, notice] = [
    h("section", { class: "card stack shape-list" }),
    h("p", { class: "card stretched" }, STRETCHED),
  ];
  let isSaved = false;

  function backdrop() {
    viewport.move(0, viewport.centre);
    return viewport.canvas.toDataURL("image/jpeg");
  }

  const showing = (act) => async () => {
    fault.textContent = "";
    clearBeside(side);
    try {
      await act();
    } catch (error) {
      if (error.name !== "AbortError") fault.textContent = leadTo(editor, side, error);
    }
  };

  const saveAndLeave = showing(async () => {
    if (hasBadNumber(side)) return;
    if (editor.drawing?.points.length && !editor.canFinish) throw new Error("Finish the shape, or cancel it");
    editor.finish();
    const saved = await save(editor, backdrop);
    isSaved = true;
    toast(
      !saved.isSaved
        ? "Nothing has changed"
        : saved.isMerged
          ? "Saved, together with changes made elsewhere"
          : "Saved, and in force",
    );
    await until(() => cameraHealth(saved.name));
    if (!signal.aborted) await go(cameraLink(saved.name));
  });

  function begin(kind) {
    editor.begin(kind);
    picture.querySelector("svg").focus({ preventScroll: true });
  }

  const panels = {
    shapes: () => shapesPanel(editor, list),
    ground: () => groundPanel(editor, verdict),
    camera: () => [
      settingsCard(editor),
      sourceCard(
        name,
        draft.stored.source_is_editable,
        showing(() => takeInSaved(editor, backdrop)),
      ),
    ],
  };
  const tool = ([kind, { label }]) => toggle(editor.drawing?.kind === kind, () => begin(kind), icon("add"), label);
  const tab = ([id, label]) => toggle(editor.tab === id, () => editor.show(id), label);
  const showButtons = () => putIfChanged(buttons, ...boardButtons(editor, viewport));
  editor.addEventListener("panel", () => {
    const [words, keys] = hint(editor);
    putKeepingFocus(tools, Object.entries(KINDS).map(tool));
    putKeepingFocus(side, h("div", { class: "row tabs" }, Object.entries(TABS).map(tab)), panels[editor.tab]());
    put(advice, words, keys && h("span", { class: "keys" }, ` By keyboard: ${keys}`));
    notice.hidden = !draft.isStretched;
  });
  editor.addEventListener("draw", () => {
    showButtons();
    putIfChanged(list, [editor.plan, editor.selected], () => shapeList(editor));
  });
  viewport.addEventListener("move", showButtons);
  editor.addEventListener("grid", () => put(verdict, gridVerdict(editor)));
  editor.addEventListener("finish", () => {
    const input = side.querySelector("[name$='/name']");
    if (matchMedia("(pointer: coarse)").matches) return; // the keyboard would cover the picture
    input?.focus({ preventScroll: true });
    input?.select();
  });

  function onkeydown(event) {
    const key = event.key?.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || isDialogOpen()) return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) editor.redo();
    else editor.undo();
  }

  function holdBack(event) {
    if (!isSaved && cameraHealth(name) && (editor.drawing?.points.length || draft.edit())) event.preventDefault();
  }

  addEventListener("keydown", onkeydown, { signal });
  for (const leaving of ["beforeleave", "beforeunload"]) addEventListener(leaving, holdBack, { signal });
  // Pictures that arrive but cannot be judged have another shape than the one on which the shapes were drawn.
  onHealth(() => {
    const { state, size_px, picture_age_s } = cameraHealth(name) ?? {};
    const isMisfit = state === "offline" && picture_age_s < FRESH_S && /aspect ratio/.test(cameraHealth(name).reason);
    if (size_px && (isMisfit || !draft.stored.settings.frame_size) && draft.fitPicture(size_px)) editor.changed();
  }, signal);
  editor.changed();
  return [
    h(
      "div",
      { class: "stack save-bar" },
      heading(
        `Set up ${name}`,
        h("a", { class: "button plain", href: cameraLink(name) }, "Back"),
        actionButton({ class: "primary" }, saveAndLeave, "Save"),
      ),
      fault,
    ),
    notice,
    h("div", { class: "beside" }, h("div", { class: "stack easel" }, tools, picture, buttons, advice), side),
  ];
}

export function editorPage(signal, name) {
  if (!may("administrator")) return empty("Not for this account", "Only an administrator sets a camera up.");
  const page = h("div", { class: "stack" });

  async function open() {
    const read = () => getPatiently(cameraPath(name), {}, signal);
    if (!cameraHealth(name).size_px) {
      const waited = new AbortController();
      const waiting = h(
        "div",
        { class: "stack" },
        liveView(name, AbortSignal.any([signal, waited.signal])),
        h("p", { class: "hint" }, "Drawing starts with the camera's first picture."),
      );
      const source = sourceCard(name, (await read()).source_is_editable, () => {});
      put(page, heading(`Set up ${name}`, renameButton(name)), h("div", { class: "beside" }, waiting, source));
      await until(() => signal.aborted || cameraHealth(name)?.size_px);
      waited.abort();
    }
    const stored = await read();
    if (!signal.aborted) put(page, workspace(name, stored, signal));
  }

  open();
  return page;
}
