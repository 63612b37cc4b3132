import { get, send } from "../api.js";
import { h, putIfChanged } from "../dom.js";
import { health, onHealth } from "../feed.js";
import { capital, duration } from "../format.js";
import { kindName } from "../kinds.js";
import { addChannel, channelPath, editChannel, WAYS } from "../parts/channel-dialog.js";
import { actionButton, chip, empty, facts, heading } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { toast } from "../parts/notices.js";
import { keepFresh } from "../parts/refresh.js";
import { may } from "../session.js";

const filterFacts = ({ kinds, cameras, zones, pictures, escalate_after_seconds: waitS }, way) => [
  ["Events", kinds?.map(kindName).join(", ") ?? "The usual ones"],
  ["Cameras", cameras?.join(", ") ?? "All"],
  ["Zones", zones?.join(", ") ?? "All"],
  ...(waitS ? [["When", `After ${duration(waitS)} unacknowledged`]] : []),
  ...(way === "command" ? [] : [["Pictures", pictures ? "Sent" : "Not sent"]]),
];

function channelCard({ name, way, shown, fault, waiting, delivered }, stored, testButton) {
  const remove = () =>
    ask(
      `Remove ${name}`,
      "Remove",
      () => send("DELETE", channelPath(name)),
      h("p", {}, "Warnings will no longer go there.", waiting > 0 && ` The ${waiting} that wait are dropped.`),
    );
  const state = fault
    ? chip("alarm", "failing")
    : delivered
      ? chip("clear", "working")
      : chip("unknown", "not yet tried");
  return h(
    "section",
    { class: "card stack channel" },
    h("div", { class: "row apart" }, h("h2", {}, name), state),
    facts([
      ["Kind", WAYS[way]?.label ?? "Command"],
      ["To", shown],
      ...(stored ? filterFacts(stored.settings, way) : []),
      ["Delivered", delivered],
      ["Waiting", waiting],
    ]),
    fault && h("p", { class: "fault" }, capital(fault)),
    h(
      "div",
      { class: "row" },
      may("operator") && testButton,
      may("administrator") && [
        actionButton({}, () => editChannel(name), "Edit"),
        stored?.url_is_editable && h("button", { class: "plain", onclick: remove }, "Remove"),
      ],
    ),
  );
}

export function channelsPage(signal) {
  const list = h("div");
  const add = (className) =>
    may("administrator") && actionButton({ class: className }, addChannel, icon("add"), "Add a channel");
  const none = () =>
    empty(
      "Warnings go nowhere yet",
      "Add a channel, and alarms and blind cameras will reach you when nobody is looking at this page.",
      add("primary"),
    );
  let stored = [];
  const testButtons = new Map(); // kept, so that one stays busy while its card is built anew

  function card(channel) {
    const { name } = channel;
    const test = () => send("POST", `${channelPath(name)}/test`).then(() => toast(`The test reached ${name}`));
    if (!testButtons.has(name)) testButtons.set(name, actionButton({}, test, "Send a test"));
    return channelCard(
      channel,
      stored.find((one) => one.name === name),
      testButtons.get(name),
    );
  }

  function show() {
    const channels = health?.channels;
    if (!channels) return;
    putIfChanged(list, [channels, stored], () =>
      channels.length ? h("div", { class: "cards" }, channels.map(card)) : none(),
    );
  }

  const { fault } = keepFresh(async (loading) => {
    stored = await get("/channels", {}, loading);
    show();
  }, signal);
  onHealth(show, signal);
  return [
    heading("Warnings", add()),
    fault,
    list,
    h("p", { class: "quiet" }, "A siren's command is added in the site file. Its filters can then be edited here."),
  ];
}
