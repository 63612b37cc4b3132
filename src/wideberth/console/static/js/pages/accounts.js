// One's own account and, for an administrator, everyone's accounts and the scripts' tokens.

import { get, getPatiently, send } from "../api.js";
import { h, put } from "../dom.js";
import { capital } from "../format.js";
import { actionButton, chip, field, heading, select } from "../parts/controls.js";
import { ask, openDialog } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { checkSession, logOut, may, restartAllTabs, ROLES, session } from "../session.js";
import { nameInput, newPasswordField, passwordInput } from "./login.js";

const ROLE_HELP = "A viewer watches. An operator also acknowledges and disarms. An administrator also sets the site up.";

const path = (collection, name) => `/${collection}/${encodeURIComponent(name)}`;
const plainButton = (label, onclick) => h("button", { class: "plain", onclick }, label);
const nameField = () => field("Name", nameInput({ autocomplete: "off" }));

function roleField(chosen) {
  const options = ROLES.map((role) => [role, capital(role)]);
  return field("Role", select({ name: "role" }, options, chosen), ROLE_HELP);
}

function changeOwnPassword() {
  ask(
    "Change your password",
    "Change",
    (values) => send("POST", "/password", values).then(restartAllTabs),
    field("Present password", passwordInput({ name: "old" })),
    newPasswordField("New password", "new"),
    h("p", { class: "quiet" }, "You will be logged out everywhere."),
  );
}

const holderCard = (name, role, ...content) =>
  h(
    "section",
    { class: "card stack", "aria-label": name },
    h("div", { class: "row apart" }, h("h2", {}, name), chip("disarmed", role)),
    content,
  );

const ownCard = () =>
  holderCard(
    session.name || "No account",
    session.role,
    !session.name && h("p", {}, "The record names your address. With an account, it would name you."),
    h(
      "div",
      { class: "row" },
      session.name ? h("button", { onclick: changeOwnPassword }, "Change your password") : null,
      actionButton({}, logOut, "Log out"),
    ),
  );

function accountCard({ name, role }, change) {
  const patch = (values) => change("PATCH", path("accounts", name), values);
  const loggedOut = () => h("p", { class: "quiet" }, `${name} will be logged out everywhere.`);
  const remove = () => change("DELETE", path("accounts", name));
  return holderCard(
    name,
    role,
    h(
      "div",
      { class: "row" },
      plainButton("Change role", () => ask(`The role of ${name}`, "Save", patch, roleField(role))),
      plainButton("Set password", () =>
        ask(`The password of ${name}`, "Save", patch, newPasswordField("New password"), loggedOut()),
      ),
      plainButton("Remove", () => ask(`Remove ${name}`, "Remove", remove, loggedOut())),
    ),
  );
}

function tokenCard({ name, role, made_unix_s }, change) {
  const revoke = () => change("DELETE", path("tokens", name));
  return holderCard(
    name,
    role,
    h(
      "div",
      { class: "row apart" },
      h("span", { class: "quiet" }, `Made on ${new Date(1000 * made_unix_s).toLocaleDateString()}`),
      plainButton("Revoke", () => ask(`Revoke ${name}`, "Revoke", revoke, h("p", {}, "It stops working at once."))),
    ),
  );
}

function administration(signal) {
  const [accounts, tokens] = [h("div", { class: "cards" }), h("div", { class: "cards" })];

  async function show(read) {
    const [people, scripts] = await Promise.all([read("/accounts", {}, signal), read("/tokens", {}, signal)]);
    const none = (text) => h("p", { class: "quiet" }, text);
    put(accounts, people.length ? people.map((one) => accountCard(one, change)) : none("Nobody has an account yet."));
    put(tokens, scripts.length ? scripts.map((one) => tokenCard(one, change)) : none("No script has a token."));
  }

  async function change(method, address, values) {
    const answer = await send(method, address, values);
    await checkSession(); // the account may have been one's own
    await show(get);
    return answer;
  }

  function addAccount() {
    const add = (values) => change("POST", "/accounts", values);
    ask("Add an account", "Add", add, nameField(), roleField("operator"), newPasswordField("Password"));
  }

  function addToken() {
    async function add(values) {
      const { token } = await change("POST", "/tokens", values);
      openDialog("The token", [
        h("p", {}, "Your script sends this as ", h("code", {}, "Authorization: Bearer TOKEN"), ". It is not shown again."),
        h("code", {}, token),
      ]);
    }
    ask("Make a token", "Make", add, nameField(), roleField("viewer"));
  }

  show(getPatiently);
  const addButton = (label, onclick) => h("button", { onclick }, icon("add"), label);
  return [
    heading("People", addButton("Add an account", addAccount)),
    accounts,
    heading("Scripts", addButton("Make a token", addToken)),
    tokens,
  ];
}

export const accountsPage = (signal) => [
  heading("You"),
  h("div", { class: "cards" }, ownCard()),
  may("administrator") && administration(signal),
];
