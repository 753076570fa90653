import { interact } from "./control.js";
import { element, fromTemplate } from "./dom.js";

// Closing it sends nothing, as on Discord.
export function openModal(modal, phone) {
  const backdrop = fromTemplate("modal");
  const form = backdrop.querySelector("form");
  const submit = form.querySelector("[type=submit]");
  const inputs = modal.fields.map(drawInput);
  const close = () => backdrop.remove();

  form.ariaLabel = form.querySelector("h3").textContent = modal.title;
  form.querySelector(".fields").append(...modal.fields.map((field, index) => labelled(field, inputs[index])));
  form.querySelector("[type=button]").addEventListener("click", close);
  form.addEventListener("keydown", (event) => event.key === "Escape" && close());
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
