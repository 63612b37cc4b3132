// Building elements. Text always goes in as text, so no name can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** As `put`, but the keyboard's focus goes to the control that takes the focused one's place. */
export function putKeepingFocus(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, a, input, select, summary, [tabindex]")];
  const focused = controls().indexOf(document.activeElement);
  put(element, children);
  controls()[focused]?.focus({ preventScroll: true });
}

const shownKeys = new WeakMap();

/** Rebuilds only when `key` has changed, so that the updates of each second disturb no click. */
export function putIfChanged(element, key, build) {
  const text = JSON.stringify(key ?? null);
  if (shownKeys.get(element) === text) return;
  shownKeys.set(element, text);
  putKeepingFocus(element, build());
}

const keyedChildren = new WeakMap();

/** A list from [key, build] pairs. An item whose key is unchanged stays put, and so do the focus and the scrolling. */
export function putKeyed(element, items) {
  const [old, now] = [keyedChildren.get(element), new Map()];
  for (const [key, build] of items) {
    const text = JSON.stringify(key);
    now.set(text, old?.get(text) ?? build());
  }
  keyedChildren.set(element, now);
  const kept = new Set(now.values());
  for (const child of [...element.children]) if (!kept.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of kept) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}
