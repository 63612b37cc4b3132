// Adding a camera, or giving one another address.

import { cameraPath, send } from "../api.js";
import { h } from "../dom.js";
import { cameraHealth, until } from "../feed.js";
import { editorLink } from "../links.js";
import { checkbox, field } from "./controls.js";
import { ask, go } from "./dialogs.js";
import { icon } from "./icons.js";
import { toast } from "./notices.js";

const VERBATIM = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };

const sourceFields = () => [
  field(
    "Address",
    h("input", { name: "source", required: true, placeholder: "rtsp://192.0.2.10:554/stream", ...VERBATIM }),
    "An RTSP or HTTP URL, or a device such as /dev/video0.",
  ),
  h(
    "div",
    { class: "row top-aligned" },
    field("User", h("input", { name: "user", ...VERBATIM })),
    field("Password", h("input", { name: "password", type: "password", autocomplete: "new-password" })),
  ),
  checkbox("Save it even if it does not answer now", { name: "unchecked" }),
];

const request = ({ unchecked, ...values }) => ({ ...values, probe: !unchecked });

export function addCameraButton(className) {
  async function add(values) {
    const { name } = await send("POST", "/cameras", request({ ...values, name: values.name.trim() }));
    await until(() => cameraHealth(name));
    await go(editorLink(name));
  }

  const name = () =>
    field("Name", h("input", { name: "name", required: true, maxlength: 100, placeholder: "north-gate" }));
  const onclick = () => ask("Add a camera", "Connect", add, name(), sourceFields());
  return h("button", { class: className, onclick }, icon("add"), "Add a camera");
}

export function changeSource(name) {
  const change = (values) => send("PUT", `${cameraPath(name)}/source`, request(values)).then(() => toast("Saved"));
  ask(`The address of ${name}`, "Connect", change, sourceFields());
}
