// The ways in: a name and a password, or the link that `wideberth serve` printed.

import { getPatiently, send } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "../parts/controls.js";
import { restartAllTabs, welcomeKey } from "../session.js";

export const nameInput = (attributes) =>
  h("input", { name: "name", required: true, maxlength: 64, autocapitalize: "none", spellcheck: "false", ...attributes });

export const passwordInput = (attributes) =>
  h("input", { name: "password", type: "password", required: true, autocomplete: "current-password", ...attributes });

export const newPasswordField = (label, name = "password") =>
  field(label, passwordInput({ name, minlength: 8, autocomplete: "new-password" }), "8 characters or more.");

const logIn = (values) => send("POST", "/login", values).then(restartAllTabs);
const card = (title, ...content) => h("div", { class: "card stack login" }, h("h1", {}, title), content);
const command = (text) => h("code", {}, text);

function firstAccountPage() {
  const name = field("Your name", nameInput({ autocomplete: "username" }));
  return card(
    "Welcome",
    h("p", {}, "Make the administrator's account. You can add others afterwards."),
    form("Make the account", (values) => logIn({ ...values, key: welcomeKey }), name, newPasswordField("Password")),
  );
}

const useTheLinkPage = () =>
  card("Open the link", h("p", {}, "To get in, open the link that ", command("wideberth"), " printed when it last started."));

function passwordPage(ways) {
  const isOptional = ways.has_shared_password;
  const name = nameInput({ required: !isOptional, autocomplete: "username" });
  return card(
    "Log in",
    form(
      "Log in",
      logIn,
      field("Name", name, isOptional && "Leave it empty if you have no account of your own."),
      field("Password", passwordInput()),
    ),
    ways.has_open_link && h("p", {}, "For the demo, open the link that it printed when it last started."),
    h("p", { class: "quiet" }, "Locked out? Ask an administrator, or run ", command("wideberth account NAME"), "."),
  );
}

export async function loginPage() {
  addEventListener("hashchange", () => location.reload()); // as when the link is pasted into this tab
  const ways = await getPatiently("/login");
  if (ways.needs_first_account) return welcomeKey ? firstAccountPage() : useTheLinkPage();
  if (!(ways.has_open_link && welcomeKey)) return passwordPage(ways);
  return logIn({ key: welcomeKey }).then(() => null, useTheLinkPage);
}
