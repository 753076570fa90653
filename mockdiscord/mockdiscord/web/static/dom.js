// Strings always become text nodes here, so nothing that an app sends is ever parsed as HTML.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export function fromTemplate(id) {
  return document.getElementById(id).content.firstElementChild.cloneNode(true);
}

// Avatars live on Discord's CDN, which this page never contacts.
export function avatar(name) {
  const letters = [...name.replace(/^@/, "").split(" ")[0]];
  const hue = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  const node = element("span", "avatar");
  node.dataset.initial = (letters[0] ?? "?").toUpperCase();
  node.style.background = `oklch(0.58 0.15 ${hue})`;
  return node;
}
