import { send } from "../api.js";
import { h, putIfChanged } from "../dom.js";
import { onHealth } from "../feed.js";
import { capital } from "../format.js";
import { actionButton, chip, empty, facts, field, heading, select } from "../parts/controls.js";
import { ask, openDialog } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { toast } from "../parts/notices.js";

const WAYS = {
  apprise: {
    label: "Phone, chat or mail",
    example: "ntfys://ntfy.sh/a-name-nobody-can-guess",
    help: "For a phone, subscribe to a topic in the ntfy app and give ntfys://SERVER/TOPIC. Any Apprise URL works: tgram://, pover://, slack://, mailtos:// and more.",
  },
  mqtt: {
    label: "MQTT and Home Assistant",
    example: "mqtt://user:password@broker:1883",
    help: "Home Assistant finds the cameras and zones by itself.",
  },
  webhook: { label: "Webhook", example: "https://example.org/alarms", help: "Each event is posted as signed JSON." },
};

function addChannel() {
  const way = select(
    { name: "way", onchange: explain },
    Object.entries(WAYS).map(([name, { label }]) => [name, label]),
  );
  const address = h("input", {
    name: "url",
    required: true,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
  });
  const help = h("span");

  function explain() {
    [address.placeholder, help.textContent] = [WAYS[way.value].example, WAYS[way.value].help];
  }

  async function add(values) {
    const { secret } = await send("POST", "/channels", values);
    if (secret)
      openDialog("The webhook's secret", [
        h("p", {}, "Your receiver checks signatures with this. It is not shown again."),
        h("code", {}, secret),
      ]);
  }

  explain();
  const name = h("input", { name: "name", required: true, maxlength: 100, placeholder: "my phone" });
  ask("Add a channel", "Add", add, field("Name", name), field("Kind", way), field("Address", address, help));
}

function channelCard({ name, way, shown, fault, waiting, delivered }) {
  const path = `/channels/${encodeURIComponent(name)}`;
  const test = () => send("POST", `${path}/test`).then(() => toast(`The test reached ${name}`));
  const remove = () =>
    ask(`Remove ${name}`, "Remove", () => send("DELETE", path), h("p", {}, "Warnings will no longer go there."));
  const state = fault
    ? chip("alarm", "failing")
    : delivered
      ? chip("clear", "working")
      : chip("unknown", "not yet tried");
  return h(
    "section",
    { class: "card stack" },
    h("div", { class: "row apart" }, h("h2", {}, name), state),
    facts([
      ["Kind", WAYS[way]?.label ?? "Command"],
      ["To", shown],
      ["Sent since the start", delivered],
      ["Waiting", waiting],
    ]),
    fault && h("p", { class: "fault" }, capital(fault)),
    h(
      "div",
      { class: "row apart" },
      actionButton({}, test, "Send a test"),
      way !== "command" && h("button", { class: "plain", onclick: remove }, "Remove"),
    ),
  );
}

export function channelsPage(signal) {
  const list = h("div");
  const add = (className) => h("button", { class: className, onclick: addChannel }, icon("add"), "Add a channel");
  const none = () =>
    empty(
      "Warnings go nowhere yet",
      "Add a channel, and alarms and blind cameras will reach you when nobody is looking at this page.",
      add("primary"),
    );
  onHealth(
    ({ channels }) =>
      putIfChanged(list, channels, () =>
        channels.length ? h("div", { class: "cards" }, channels.map(channelCard)) : none(),
      ),
    signal,
  );
  return [
    heading("Warnings", add()),
    list,
    h("p", { class: "quiet" }, "A siren's command, and filters by kind, camera or zone, are set in the site file."),
  ];
}
