// Showing the page, and the dialog, that the address names.
//
// A page is a function of a signal, with which its listeners end, and a camera's name. It reads its choices from
// `here().query` and notes them with `setQuery`. One with unsaved work cancels the `beforeleave` event.

import { here, pageAddress } from "./address.js";
import { h, put } from "./dom.js";
import { editorPage } from "./editor/page.js";
import { cameraHealth } from "./feed.js";
import { accountsPage } from "./pages/accounts.js";
import { cameraPage } from "./pages/camera.js";
import { channelsPage } from "./pages/channels.js";
import { countsPage } from "./pages/counts.js";
import { healthPage } from "./pages/health.js";
import { livePage } from "./pages/live.js";
import { reviewPage } from "./pages/review.js";
import { timelinePage } from "./pages/timeline.js";
import { empty } from "./parts/controls.js";
import { ask, depth, followHistory, go, isDialogOpen, matchHistory } from "./parts/dialogs.js";
import { icon } from "./parts/icons.js";
import { openIncident } from "./parts/incident-dialog.js";
import { run } from "./run.js";
import { keepScrollNoted, restoreScroll } from "./scroll.js";

/** The first is the home page. Those with a `label` have a tab, and the others are about one camera or `standalone`. */
const PAGES = [
  { name: "live", label: "Live", build: livePage },
  { name: "timeline", label: "Timeline", build: timelinePage },
  { name: "counts", label: "Counts", build: countsPage },
  { name: "warnings", label: "Warnings", build: channelsPage },
  { name: "health", label: "Health", build: healthPage },
  { name: "account", standalone: true, build: accountsPage },
  { name: "camera", build: cameraPage },
  { name: "edit", build: editorPage },
];

const RUN_PAGES = [{ name: "review", label: "Review", build: reviewPage }, PAGES[1]];

export function startRouter(main, nav) {
  const pages = run ? RUN_PAGES : PAGES;
  let [leaving, shown, mayLeave] = [new AbortController(), null, false];

  function showPage() {
    leaving.abort();
    [leaving, shown, mayLeave] = [new AbortController(), pageAddress(), false];
    const { page: name, camera } = here();
    const page = pages.find((one) => one.name === name) ?? pages[0];
    const current = page.label || page.standalone ? page : pages[0];
    const tab = (one) =>
      h("a", { href: `#/${one.name}`, "aria-current": one === current && "page" }, icon(one.name), one.label);
    put(nav, pages.filter((one) => one.label).map(tab));
    const isGone = page !== current && !cameraHealth(camera);
    put(main, isGone ? empty("No such camera", "It may have been removed.") : page.build(leaving.signal, camera));
    main.focus({ preventScroll: true });
    restoreScroll(main, leaving.signal);
  }

  function askToLeave(target) {
    history.pushState(null, "", shown);
    const leave = () => {
      mayLeave = true;
      return go(target);
    };
    ask("Leave without saving?", "Leave", leave, h("p", {}, "The changes on this page will be lost."));
  }

  function arrive() {
    if (!followHistory()) return;
    const { incident, event } = here().query;
    if (pageAddress() !== shown) {
      if (!mayLeave && !dispatchEvent(new Event("beforeleave", { cancelable: true }))) return askToLeave(location.hash);
      showPage();
    }
    if (incident && !isDialogOpen()) {
      if (!depth()) history.replaceState(history.state, "", shown); // so that closing it leads to the page beneath
      openIncident(incident, event);
    }
    matchHistory();
  }

  addEventListener("popstate", arrive);
  addEventListener("querychange", () => (shown = pageAddress()));
  keepScrollNoted();
  arrive();
}
