// Messages between the console's tabs in one browser. A tab does not hear its own.

const channel = new BroadcastChannel("wideberth");

export const tellTabs = (topic, content = {}) => channel.postMessage({ topic, ...content });

export function onTabs(topic, listener) {
  channel.addEventListener("message", ({ data }) => data.topic === topic && listener(data));
}
