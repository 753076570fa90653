// Text enters the page through textContent only. The CSP makes any use of innerHTML throw.

export const $ = (id) => document.getElementById(id);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

/** Leaves equal text alone, so that a selection inside it survives a redraw. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Shows the text, or hides `container` when there is none. */
export function showText(element, text, container = element) {
  setText(element, text ?? "");
  container.hidden = !text;
}
