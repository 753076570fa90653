import { element } from "./dom.js";

const STYLES = {
  t: { timeStyle: "short" },
  T: { timeStyle: "medium" },
  d: { dateStyle: "short" },
  D: { dateStyle: "long" },
  f: { dateStyle: "long", timeStyle: "short" },
  F: { dateStyle: "full", timeStyle: "short" },
};
const UNITS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60, second: 1 };
const relative = new Intl.RelativeTimeFormat();

export function formatTime(seconds, style) {
  if (style !== "R") return new Date(seconds * 1000).toLocaleString(undefined, STYLES[style]);
  const ahead = seconds - Date.now() / 1000;
  const unit = Object.keys(UNITS).find((name) => Math.abs(ahead) >= UNITS[name]) ?? "second";
  return relative.format(Math.round(ahead / UNITS[unit]), unit);
}

export function timestamp(seconds, style = "f") {
  const node = element("time", "", formatTime(seconds, style));
  if (style === "R") node.dataset.relativeTo = seconds;
  return node;
}

export function refreshRelativeTimes() {
  for (const node of document.querySelectorAll("[data-relative-to]")) {
    const text = formatTime(node.dataset.relativeTo, "R");
    if (node.textContent !== text) node.textContent = text;
  }
}
