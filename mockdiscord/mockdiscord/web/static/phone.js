import { interact } from "./control.js";
import { avatar, fromTemplate } from "./dom.js";
import { drawMessage } from "./message.js";
import { openModal } from "./modal.js";

const MESSAGES_SHOWN = 100;

export class Phone {
  node = fromTemplate("phone");
  #messages = this.node.querySelector(".messages");
  #scroller = this.node.querySelector(".scroller");
  #unread = this.node.querySelector(".unread");
  #botName;

  constructor(botName) {
    this.#botName = this.node.querySelector(".bot-name").textContent = botName;
    this.#unread.addEventListener("click", () => this.#scroller.scrollTo({ top: 0 }));
    this.#scroller.addEventListener("scroll", () => (this.#unread.hidden ||= this.#atNewest));
  }

  // The scroller is reversed, so 0 is its bottom and older messages are at negative offsets.
  get #atNewest() {
    return this.#scroller.scrollTop > -8;
  }

  showOwner(user) {
    this.node.dataset.user = user.username;
    this.node.ariaLabel = this.node.querySelector(".owner").textContent = `${user.username}’s phone`;
    this.node.querySelector("h2 .avatar").replaceWith(avatar(user.username));
    this.node.querySelector(".phone > footer").textContent = user.blocked
      ? `You blocked ${this.#botName}`
      : `Direct messages from ${this.#botName}`;
  }

  apply({ kind, message }) {
    const shown = this.#messages.querySelector(`[data-message="${message.id}"]`);
    if (kind === "deleted") shown?.remove();
    else if (kind === "edited") shown?.replaceWith(this.#draw(message));
    else {
      this.#unread.hidden = this.#atNewest;
      this.#messages.append(this.#draw(message));
    }
    if (this.#messages.childElementCount > MESSAGES_SHOWN) this.#messages.firstElementChild.remove();
  }

  #draw(message) {
    return drawMessage(message, this.#botName, async (label, button) => {
      // A phone presses what it shows, even if the message has just changed.
      const result = await interact("press", { message, label, stale: true });
      if (result.modal) openModal(result.modal, this.node.querySelector(".phone"), button);
      return result;
    });
  }
}
