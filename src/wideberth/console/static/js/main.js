import { h, put } from "./dom.js";
import { connect, until } from "./feed.js";
import { loadKinds } from "./kinds.js";
import { loginPage } from "./pages/login.js";
import { showFault } from "./parts/notices.js";
import { startRouter } from "./router.js";
import { loadRun, run } from "./run.js";
import { session } from "./session.js";
import { soundButton } from "./sound.js";
import { keepStripTrue } from "./strip.js";

const [main, nav, tools, strip] = ["main", "nav", "#tools", "#strip"].map((name) => document.querySelector(name));

addEventListener("unhandledrejection", ({ reason }) => showFault(reason));

if (session) {
  await Promise.all([loadKinds(), loadRun()]);
  const openAccount = () => (location.hash = "#/account");
  if (!run) {
    put(tools, soundButton(), h("button", { class: "plain", onclick: openAccount, title: session.name }, "Account"));
    keepStripTrue(strip);
  }
  connect();
  await until(() => true);
  strip.hidden = !!run; // nothing is happening now in a recording
  startRouter(main, nav);
} else {
  strip.hidden = nav.hidden = true;
  put(main, await loginPage());
  main.querySelector("input")?.focus();
}
