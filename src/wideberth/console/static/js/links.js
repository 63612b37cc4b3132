// Addresses of the pages that others lead to.

import { link } from "./address.js";

export const cameraLink = (name) => link("camera", name);
export const editorLink = (name) => link("edit", name);
export const timelineLink = (query) => link("timeline", "", query);
