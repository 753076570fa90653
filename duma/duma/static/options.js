// A question's options as checkboxes, to tick or to look at.

import { $, fromTemplate } from "./dom.js";

export const boxes = () => [...$("options").querySelectorAll("input")];

/** `number` counts from 1, as the keys do. */
export function toggle(number) {
  const box = boxes()[number - 1];
  box.click();
  box.parentElement.scrollIntoView({ block: "nearest" });
}

export function drawOptions(container, labels, ticked, { disabled }) {
  const options = labels.map((label, position) => {
    const option = fromTemplate("option");
    const [box, text, key] = option.children;
    Object.assign(box, { checked: ticked.includes(position), disabled });
    text.textContent = label;
    key.textContent = position + 1;
    return option;
  });
  container.replaceChildren(...options);
}

/** The positions of `selected`, which is in the order offered and may repeat a label. */
export function positionsOf(selected, labels) {
  let position = -1;
  return selected.map((label) => (position = labels.indexOf(label, position + 1)));
}
