// Adding a camera, or giving one another address or login.

import { cameraPath, get, send } from "../api.js";
import { h } from "../dom.js";
import { cameraHealth, until } from "../feed.js";
import { editorLink } from "../links.js";
import { withChoices } from "./choices.js";
import { checkbox, field } from "./controls.js";
import { ask, go } from "./dialogs.js";
import { icon } from "./icons.js";
import { toast } from "./notices.js";

export const VERBATIM = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };

const hostOf = (url) => url.match(/^\w+:\/\/(?:[^/]*@)?([^/?]+)/)?.[1];

/** `saved` is what `/source` gives. */
function sourceFields(saved = { clip_source: "" }) {
  const address = h("input", {
    name: "source",
    required: true,
    value: saved.source,
    placeholder: "192.0.2.10",
    ...VERBATIM,
  });
  const clips = h("input", { name: "clip_source", value: saved.clip_source, placeholder: "none", ...VERBATIM });
  const sharedHost = saved.clip_source && hostOf(saved.clip_source) === hostOf(saved.source) && hostOf(saved.source);

  function moveClipsAlong() {
    if (sharedHost && hostOf(address.value))
      clips.value = saved.clip_source.replace(sharedHost, () => hostOf(address.value));
  }

  address.addEventListener("input", moveClipsAlong);
  clips.addEventListener("input", () => address.removeEventListener("input", moveClipsAlong));
  const password = { type: "password", autocomplete: "new-password", placeholder: saved.has_password && "unchanged" };
  return [
    field(
      "Address",
      address,
      "Its IP address or name is enough if it speaks ONVIF. Or give a stream's URL (rtsp://…), or a device such as /dev/video0.",
    ),
    h(
      "div",
      { class: "row top-aligned" },
      field("User", h("input", { name: "user", value: saved.user, ...VERBATIM })),
      field("Password", h("input", { name: "password", ...password })),
    ),
    h(
      "details",
      { open: !!saved.clip_source },
      h("summary", {}, "More"),
      h(
        "div",
        { class: "stack" },
        saved.clip_source !== null &&
          field("Main stream, for clips", clips, "A larger stream of the same view. ONVIF finds it by itself."),
        field(
          "Certificate's fingerprint",
          h("input", { name: "certificate", value: saved.certificate, placeholder: "the first one seen", ...VERBATIM }),
          "For a camera over TLS that was reset or replaced.",
        ),
        checkbox("Save it even if it does not answer now", { name: "unchecked" }),
      ),
    ),
  ];
}

const request = ({ unchecked, ...values }, choices) => ({ ...values, ...choices, probe: !unchecked });

export function addCameraButton(className) {
  async function add(values) {
    const { name } = await withChoices((choices) => send("POST", "/cameras", request(values, choices)));
    await until(() => cameraHealth(name));
    await go(editorLink(name));
  }

  const name = () =>
    field("Name", h("input", { name: "name", required: true, maxlength: 100, placeholder: "north-gate" }));
  const onclick = () => ask("Add a camera", "Connect", add, name(), sourceFields());
  return h("button", { class: className, onclick }, icon("add"), "Add a camera");
}

/** `onSaved` is called once the dialog has closed. */
export async function changeSource(name, onSaved) {
  const path = `${cameraPath(name)}/source`;

  async function change(values) {
    await withChoices((choices) => send("PUT", path, { ...request(values, choices), keep_password: true }));
    dialog.close();
    toast("Saved");
    onSaved();
  }

  const dialog = ask(`Connect to ${name}`, "Connect", change, sourceFields(await get(path)));
}
