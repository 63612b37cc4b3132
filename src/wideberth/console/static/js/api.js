// Calls to the HTTP API.

import { search } from "./address.js";

const READ_WITHIN_S = 15;
const MAX_LIMIT = 1000;
const SEND_WITHIN_S = 60; // trying a camera or a channel can take most of this

export class ApiError extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(message, status, body) {
    super(message);
    Object.assign(this, { status, body });
  }

  /** Whether asking again may help. */
  get isPassing() {
    return this.status === 0 || this.status >= 500;
  }
}

export const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const url = (path, query) => `/api${path}${search(query)}`;

export const cameraPath = (name) => `/cameras/${encodeURIComponent(name)}`;

/** Whatever the network did, as an ApiError. A request that its caller gave up stays an AbortError. */
export function unreachable(error) {
  throw error.name === "AbortError" ? error : new ApiError("Wideberth cannot be reached", 0);
}

async function bodyOf(response) {
  const isJson = response.status !== 204 && response.headers.get("content-type")?.includes("json");
  return isJson ? response.json().catch(unreachable) : null;
}

/** A response that succeeded, with its body yet to be read. */
export async function request(method, address, body, signal) {
  const content = method !== "GET" && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, { method, signal, ...content }).catch(unreachable);
  if (response.ok) return response;
  const fault = await bodyOf(response);
  throw new ApiError(fault?.detail ?? `The server answered ${response.status}`, response.status, fault);
}

// A network that has gone away often says nothing at all, so every request has a time limit.
const within = (seconds, signal) => AbortSignal.any([AbortSignal.timeout(1000 * seconds), signal].filter(Boolean));

export const get = (path, query, signal) =>
  request("GET", url(path, query), undefined, within(READ_WITHIN_S, signal)).then(bodyOf);

export const send = (method, path, body, query, { withinS = SEND_WITHIN_S } = {}) =>
  request(method, url(path, query), body, within(withinS)).then(bodyOf);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** As `get`, but it asks until there is an answer. */
export async function getPatiently(path, query, signal) {
  for (let waitMs = 500; ; waitMs = Math.min(2 * waitMs, 4000)) {
    try {
      return await get(path, query, signal);
    } catch (error) {
      if (!error.isPassing) throw error;
    }
    await sleep(waitMs);
  }
}

/** Up to `count` items of a list, a page at a time. */
export async function getMany(path, filter, count, signal) {
  const items = [];
  for (let asked = 0; asked < count && items.length === asked;) {
    const limit = Math.min(count - asked, MAX_LIMIT);
    items.push(...(await get(path, { ...filter, limit, before: items.at(-1)?.id }, signal)));
    asked += limit;
  }
  return items;
}
