// Adding a channel, and editing one.

import { ApiError, cameraPath, get, send } from "../api.js";
import { h, put } from "../dom.js";
import { health } from "../feed.js";
import { kindName, kindsThat } from "../kinds.js";
import { answerTo, radios } from "./choices.js";
import { checkbox, field, select } from "./controls.js";
import { ask, openDialog } from "./dialogs.js";
import { toast } from "./notices.js";
import { VERBATIM } from "./source-dialog.js";

export const WAYS = {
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
const LABELS = {
  kinds: "Events",
  cameras: "Cameras",
  zones: "Zones",
  pictures: "Send pictures?",
  console_url: "Link in messages",
  escalate_after_seconds: "Only alarms unacknowledged after (seconds)",
  group_seconds: "Gather events for (seconds)",
  heartbeat_seconds: "Say that it is running every (seconds)",
  max_age_seconds: "Drop what is older than (seconds)",
  topic: "Topic",
  home_assistant: "Let Home Assistant find it",
};

export const channelPath = (name) => `/channels/${encodeURIComponent(name)}`;

const isSame = (a, b) => JSON.stringify(a ?? null) === JSON.stringify(b ?? null);

/** Those that a filter can name, which the zone of a camera that has none is not. */
async function zoneNames() {
  const cameras = await Promise.all(health.cameras.map(({ name }) => get(cameraPath(name))));
  return [...new Set(cameras.flatMap(({ settings }) => Object.keys(settings.zones)))];
}

/** The inputs write into `keys`, so a key whose input is never touched stays exactly as it was. */
function inputsFor(keys) {
  const typed = (key, attributes, help) => {
    const oninput = ({ target }) =>
      (keys[key] =
        target.value.trim() === "" ? null : target.type === "number" ? target.valueAsNumber : target.value.trim());
    return field(LABELS[key], h("input", { name: key, value: keys[key], oninput, ...attributes }), help);
  };
  const seconds = (key, placeholder, help) => typed(key, { type: "number", step: "any", min: 0, placeholder }, help);

  function filter(key, everything, names, { label = (name) => name, first = [] } = {}) {
    let chosen = keys[key] ?? first;
    const toggle = (name) => {
      const onchange = ({ target }) =>
        (keys[key] = chosen = target.checked ? [...chosen, name] : chosen.filter((one) => one !== name));
      return checkbox(label(name), { checked: chosen.includes(name), onchange });
    };
    const boxes = h("div", { class: "boxes", hidden: !keys[key] }, names.map(toggle));

    function onchange({ target }) {
      boxes.hidden = !target.value;
      keys[key] = target.value ? chosen : null;
    }

    const options = [
      ["", everything],
      ["some", "Only these"],
    ];
    const element = field(LABELS[key], select({ name: key, onchange }, options, keys[key] ? "some" : ""));
    element.append(boxes);
    return names.length > 0 && element;
  }

  function pictures() {
    const options = [
      ["yes", "Yes: snapshots of people leave the site by this channel"],
      ["no", "No: words only"],
    ];
    const element = radios(LABELS.pictures, "pictures", options, { true: "yes", false: "no" }[keys.pictures]);
    element.addEventListener("change", ({ target }) => (keys.pictures = target.value === "yes"));
    return element;
  }

  const homeAssistant = () =>
    checkbox(LABELS.home_assistant, {
      checked: keys.home_assistant ?? true,
      onchange: ({ target }) => (keys.home_assistant = target.checked),
    });
  const more = (title, open, ...content) =>
    h("details", { open }, h("summary", {}, title), h("div", { class: "stack" }, content));

  return (way, zones, usualKinds) => [
    way !== "command" && pictures(),
    more(
      "What it hears of",
      !!(keys.kinds || keys.cameras || keys.zones || keys.escalate_after_seconds),
      filter("kinds", "The usual ones", [...new Set([...kindsThat(() => true), ...(keys.kinds ?? [])])], {
        label: kindName,
        first: usualKinds ?? kindsThat((kind) => kind.is_alarm),
      }),
      filter(
        "cameras",
        "All",
        health.cameras.map(({ name }) => name),
      ),
      filter("zones", "All", zones),
      seconds("escalate_after_seconds", "at once", "For a second person, who is called only if nobody acts."),
    ),
    more(
      "More",
      false,
      way !== "command" && typed("console_url", VERBATIM, "Where the recipient opens this console."),
      way === "mqtt" && [typed("topic", { placeholder: "wideberth", ...VERBATIM }), homeAssistant()],
      seconds("group_seconds", "usual"),
      seconds("heartbeat_seconds", "usual", "0 is never."),
      seconds("max_age_seconds", "usual"),
    ),
  ];
}

/** The server would say the same, but of a list's length. */
function checkFilters(keys) {
  const bare = ["kinds", "cameras", "zones"].find((key) => keys[key]?.length === 0);
  if (bare) throw new ApiError("", 400, { field: [bare], reason: "Tick at least one" });
}

const nameField = (value) =>
  field("Name", h("input", { name: "name", value, required: true, maxlength: 100, placeholder: "my phone" }));

export async function addChannel() {
  const isLoopback = /^(127\.|\[::1]$|(.+\.)?localhost$)/.test(location.hostname); // no phone could open such a link
  const [keys, zones] = [isLoopback ? {} : { console_url: location.origin }, await zoneNames()];
  const options = Object.entries(WAYS).map(([name, { label }]) => [name, label]);
  const way = select({ name: "way", onchange: explain }, options);
  const [address, help] = [h("input", { name: "url", required: true, ...VERBATIM }), h("span")];
  const rest = h("div", { class: "stack" });

  function explain() {
    [address.placeholder, help.textContent] = [WAYS[way.value].example, WAYS[way.value].help];
    if (way.value !== "mqtt") keys.topic = keys.home_assistant = undefined;
    put(rest, inputsFor(keys)(way.value, zones));
  }

  async function add({ name, way, url }) {
    checkFilters(keys);
    const { secret } = await send("POST", "/channels", { name, way, url, ...keys });
    if (secret)
      openDialog("The webhook's secret", [
        h("p", {}, "Your receiver checks signatures with this. It is not shown again."),
        h("code", {}, secret),
      ]);
  }

  explain();
  ask("Add a channel", "Add", add, nameField(), field("Kind", way), field("Address", address, help), rest);
}

export async function editChannel(name) {
  const read = async () => (await get("/channels")).find((one) => one.name === name);
  const [stored, zones] = await Promise.all([read(), zoneNames()]);
  if (!stored) throw new Error(`${name} has been removed or renamed`);
  const keys = structuredClone(stored.settings);

  /** Only what was changed here is sent. Where that has also changed elsewhere, both are shown. */
  async function changes() {
    const now = (await read())?.settings ?? stored.settings;
    const mine = Object.keys(keys).filter((key) => !isSame(keys[key], stored.settings[key]));
    const clashes = mine.filter((key) => !isSame(now[key], stored.settings[key]) && !isSame(now[key], keys[key]));
    const words = (value) => [value ?? "not set"].flat().join(", ");
    const question = (key) =>
      radios(LABELS[key], key, [
        ["mine", `Yours: ${words(keys[key])}`],
        ["saved", `Saved: ${words(now[key])}`],
      ]);
    const kept = clashes.length ? await answerTo("It was changed meanwhile", "Go on", clashes.map(question)) : {};
    return Object.fromEntries(mine.filter((key) => kept[key] !== "saved").map((key) => [key, keys[key]]));
  }

  async function save({ name: newName, url }) {
    checkFilters(keys);
    await send("PATCH", channelPath(name), { name: newName, url: url?.trim() || null, ...(await changes()) });
    toast("Saved");
  }

  const shown = health.channels.find((one) => one.name === name)?.shown;
  const address = stored.url_is_editable
    ? field("Address", h("input", { name: "url", placeholder: "unchanged", ...VERBATIM }), `Now: ${shown}`)
    : h("small", {}, `Its ${stored.way === "command" ? "command" : "address"} is changed in the site file.`);
  ask(`Edit ${name}`, "Save", save, nameField(name), address, inputsFor(keys)(stored.way, zones, stored.usual_kinds));
}
