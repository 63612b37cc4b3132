// The console's own siren, and the button that switches it. It repeats until every alarm is acknowledged.

import { h, put } from "./dom.js";
import { onEvent, onHealth } from "./feed.js";
import { kinds } from "./kinds.js";
import { icon } from "./parts/icons.js";
import { onTabs, tellTabs } from "./tabs.js";

const TUNES = {
  warning: { hertz: [660, 880], everyS: 1 },
  trouble: { hertz: [440, 330], everyS: 1 },
  lost: { hertz: [440, 330], everyS: 30 },
  alarm: { hertz: [988, 740, 988, 740, 988, 740], everyS: 4 },
};
const NOTE_S = 0.18;

function tuneFor({ kind, late }) {
  const { group, is_alarm, severity } = kinds[kind] ?? {};
  if (late) return null;
  return is_alarm ? "alarm" : group === "alarm" ? "warning" : severity === "alarm" ? "trouble" : null;
}

export function soundButton() {
  const audio = new AudioContext();
  const isWanted = () => localStorage.getItem("sound") !== "off";
  const playedMs = {}; // by any tab, so that six tabs sound as one

  function play(name) {
    const sinceS = (tune) => Math.abs(Date.now() - (playedMs[tune] ?? 0)) / 1000;
    const isTooSoon = name && (sinceS(name) < TUNES[name].everyS || sinceS("alarm") < 1);
    if (!name || isTooSoon || !isWanted() || audio.state !== "running") return;
    playedMs[name] = Date.now();
    tellTabs("played", { name });
    const [voice, volume] = [new OscillatorNode(audio, { type: "square" }), new GainNode(audio, { gain: 0.12 })];
    const { hertz } = TUNES[name];
    hertz.forEach((pitch, index) => voice.frequency.setValueAtTime(pitch, audio.currentTime + index * NOTE_S));
    voice.connect(volume).connect(audio.destination);
    voice.start();
    voice.stop(audio.currentTime + hertz.length * NOTE_S);
  }

  function show() {
    const isOn = isWanted() && audio.state === "running";
    put(button, icon(isOn ? "sound" : "mute"), isOn ? "Sound on" : isWanted() ? "Tap for sound" : "Sound off");
    button.classList.toggle("wants-a-tap", isWanted() && !isOn);
  }

  async function toggle() {
    localStorage.setItem("sound", !isWanted() || audio.state !== "running" ? "on" : "off");
    await audio.resume();
    play("warning");
    show();
  }

  const button = h("button", { class: "plain", onclick: toggle });
  // A browser stays silent until the page has been touched.
  for (const type of ["click", "keyup"]) {
    document.addEventListener(type, ({ target }) => button.contains(target) || audio.resume());
  }
  audio.addEventListener("statechange", show);
  addEventListener("storage", show);
  onTabs("played", ({ name }) => (playedMs[name] = Date.now()));
  onEvent((event) => play(tuneFor(event)));
  // Driven by the health and not by a timer, which a browser slows to one a minute in a tab that is hidden.
  onHealth(({ lost, open_alarms }) => play(open_alarms ? "alarm" : lost && "lost"));
  show();
  return button;
}
