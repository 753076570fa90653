// Discord's Markdown, with the features that can hide text, so that a badly quoted card looks bad here too.
import { element } from "./dom.js";
import { timestamp } from "./timestamps.js";

const nested = (tag, className) => (match) => element(tag, className, ...markdown(match[1]));

// At each position the first rule that matches wins.
const RULES = [
  [/\\([^\p{L}\p{N}\s])/uy, (match) => match[1]],
  [/```(?:[\w+.#-]+\n)?\n*([^]+?)\n*```\n?/y, (match) => element("pre", "", match[1])],
  [/(``?)([^]*?[^`])\1(?!`)/y, (match) => element("code", "", match[2])],
  [/^-# +(.+)\n?/my, nested("small", "subtext")],
  [/^#{1,3} +(.+)\n?/my, nested("strong", "heading")],
  [/^> (.*)\n?/my, nested("blockquote")],
  [/<t:(-?\d{1,12})(?::([tTdDfFR]))?>/y, (match) => timestamp(match[1], match[2])],
  [/<@[!&]?\d+>|@everyone|@here/y, (match) => element("span", "mention", match[0])],
  [/\[([^\]\n]+)\]\(<?https?:\/\/[^\s)]+\)/y, nested("span", "link")],
  [/<(https?:\/\/[^\s>]+)>|https?:\/\/[^\s<]*[^\s<.,:;"')\]]/y, (match) => element("span", "link", match[1] ?? match[0])],
  [/\*\*((?:\\[^]|[^\\])+?)\*\*(?!\*)/y, nested("strong")],
  [/__((?:\\[^]|[^\\])+?)__(?!_)/y, nested("u")],
  [/\*(?=\S)((?:\\[^]|[^\\*])+?)\*/y, nested("em")],
  [/\b_((?:\\[^]|[^\\_])+?)_\b/y, nested("em")],
  [/~~([^]+?)~~/y, nested("s")],
  [/\|\|([^]+?)\|\|/y, nested("span", "spoiler")],
];

export function markdown(text) {
  const parts = [];
  for (let position = 0; position < text.length; ) {
    const [part, length] = nextPart(text, position);
    if (typeof part === "string" && typeof parts.at(-1) === "string") parts[parts.length - 1] += part;
    else parts.push(part);
    position += length;
  }
  return parts;
}

function nextPart(text, position) {
  for (const [pattern, render] of RULES) {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    if (match) return [render(match), match[0].length];
  }
  return [text[position], 1];
}
