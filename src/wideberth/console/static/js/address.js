// The page's address, `#/PAGE/CAMERA?QUERY`. It holds all that a reload, Back or a shared link must bring back.

const DIALOG_KEYS = { incident: null, event: null };

/** As `?a=1&b=2`, without the values that are empty. An array gives its key once for each item. */
export function search(query = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function here() {
  const [, path, text] = location.hash.match(/^#?\/?([^?]*)(.*)/s);
  // Unlike decodeURIComponent, this takes a link that was cut short in the middle of a letter.
  const decode = (part) => new URLSearchParams(`part=${part.replaceAll("+", "%2B")}`).get("part");
  const [page, camera = ""] = path.split("/").map(decode);
  return { page, camera, query: Object.fromEntries(new URLSearchParams(text)) };
}

export const link = (page, camera, query) =>
  `#/${page}${camera ? `/${encodeURIComponent(camera)}` : ""}${search(query)}`;

/** The present address with other values in its query. `null` removes one. */
export function withQuery(changes) {
  const { page, camera, query } = here();
  return link(page, camera, { ...query, ...changes });
}

/** Without what belongs to a dialog. */
export const pageAddress = () => withQuery(DIALOG_KEYS);

/** For a page to note a choice. The page is not built again, and Back does not step through the choices. */
export function setQuery(changes) {
  history.replaceState(history.state, "", withQuery(changes));
  dispatchEvent(new Event("querychange"));
}
