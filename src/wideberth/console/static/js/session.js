// Who is logged in, and what their role allows.

import { here } from "./address.js";
import { get, getPatiently, send } from "./api.js";
import { onTabs, tellTabs } from "./tabs.js";

export const ROLES = ["viewer", "operator", "administrator"];

const ifLoggedOut = (error) => (error.status === 401 ? null : Promise.reject(error));

/** The key in the link that `wideberth serve` printed, if this page was opened by it. */
export const welcomeKey = here().page === "welcome" ? here().query.key : null;

/** `{name, role}`, or null. The name is empty for the shared password. */
export const session = await getPatiently("/session").catch(ifLoggedOut);

export const may = (role) => ROLES.indexOf(session?.role) >= ROLES.indexOf(role);

/** Starts the page afresh if the session has ended or its role has changed. */
export async function checkSession() {
  const now = await get("/session").catch(ifLoggedOut);
  if (now?.role !== session?.role || now?.name !== session?.name) location.reload();
}

/** After logging in or out, which holds for all of the browser's tabs. */
export function restartAllTabs() {
  tellTabs("session");
  if (here().page === "welcome") history.replaceState(null, "", "/");
  location.reload();
}

export const logOut = () => send("POST", "/logout").catch(ifLoggedOut).then(restartAllTabs);

onTabs("session", checkSession);
if (session && welcomeKey) history.replaceState(null, "", "/");
