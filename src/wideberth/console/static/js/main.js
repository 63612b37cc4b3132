import { getPatiently, send } from "./api.js";
import { h, put } from "./dom.js";
import { connect, until } from "./feed.js";
import { loginPage } from "./pages/login.js";
import { showFault } from "./parts/notices.js";
import { startRouter } from "./router.js";
import { soundButton } from "./sound.js";
import { keepStripTrue } from "./strip.js";

const [main, nav, tools, strip] = ["main", "nav", "#tools", "#strip"].map((name) => document.querySelector(name));

addEventListener("unhandledrejection", ({ reason }) => showFault(reason));

const session = await getPatiently("/session").catch((error) => (error.status === 401 ? null : Promise.reject(error)));
if (session) {
  const logOut = () => send("POST", "/logout").then(() => location.reload());
  put(tools, soundButton(), session.has_login && h("button", { class: "plain", onclick: logOut }, "Log out"));
  keepStripTrue(strip);
  connect();
  await until(() => true);
  startRouter(main, nav);
} else {
  strip.hidden = nav.hidden = true;
  put(main, loginPage());
}
