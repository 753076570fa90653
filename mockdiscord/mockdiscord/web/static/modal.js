import { interact } from "./control.js";
import { element, fromTemplate } from "./dom.js";

// Closing it sends nothing, as on Discord.
export function openModal(modal, phone, opener) {
  const backdrop = fromTemplate("modal");
  const form = backdrop.querySelector("form");
  const submit = form.querySelector("[type=submit]");
  const inputs = modal.fields.map(drawInput);
  const behind = phone.querySelectorAll(":scope > :not(.backdrop)");
  const close = () => {
    backdrop.remove();
    for (const node of behind) node.inert = false;
    opener?.focus();
  };

  form.ariaLabel = form.querySelector("h3").textContent = modal.title;
  form.querySelector(".fields").append(...modal.fields.map((field, index) => labelled(field, inputs[index])));
  form.querySelector("[type=button]").addEventListener("click", close);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    // Tab goes round within the dialog. A <dialog> would do that, but would also block the other phones.
    const [from, to] = event.shiftKey ? [inputs[0], submit] : [submit, inputs[0]];
    if (event.key === "Tab" && event.target === from) {
      event.preventDefault();
      to.focus();
    }
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    const values = Object.fromEntries(modal.fields.map((field, index) => [field.custom_id, inputs[index].value]));
    const result = await interact("submit", { modal, values });
    submit.disabled = false;
    if (result.failure) form.querySelector(".failure").hidden = false;
    else close();
  });

  phone.querySelector(".backdrop")?.remove();
  for (const node of behind) node.inert = true;
  phone.append(backdrop);
  inputs[0].focus();
}

function drawInput(field) {
  return Object.assign(element(field.paragraph ? "textarea" : "input"), {
    value: field.value ?? "",
    placeholder: field.placeholder ?? "",
    required: field.required,
    maxLength: field.max_length,
    minLength: field.min_length,
  });
}

function labelled({ label, description }, input) {
  return element("label", "", element("strong", "", label), description && element("small", "", description), input);
}
