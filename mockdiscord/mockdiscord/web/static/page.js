import { control } from "./control.js";
import { Phone } from "./phone.js";
import { refreshRelativeTimes } from "./timestamps.js";

const PHONES_SHOWN = 12;

const shelf = document.getElementById("phones");
const link = document.getElementById("link");
const phones = new Map();
const { name: botName } = await control("application");

function showUser(user) {
  if (!phones.has(user.id)) {
    phones.set(user.id, new Phone(botName));
    shelf.append(phones.get(user.id).node);
  }
  phones.get(user.id).showOwner(user);
  if (phones.size > PHONES_SHOWN) {
    const [[oldestId, oldest]] = phones;
    oldest.node.remove();
    phones.delete(oldestId);
  }
}

// The page's own query, such as ?user=ada&user=bo, narrows the stream.
const query = new URLSearchParams(location.search);
query.set("history", "");
const events = new EventSource(`/_mock/events?${query}`);

events.addEventListener("open", () => {
  link.textContent = "";
  phones.clear();
  shelf.replaceChildren();
});
events.addEventListener("error", () => {
  const refused = events.readyState === EventSource.CLOSED;
  link.textContent = refused ? "The address names someone unknown" : "Reconnecting to the mock…";
});
events.addEventListener("message", ({ data }) => {
  const event = JSON.parse(data);
  if (event.type === "user") showUser(event.user);
  else phones.get(event.message.user_id)?.apply(event);
});

setInterval(refreshRelativeTimes, 1000);
