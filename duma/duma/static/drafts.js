// Unsent input is held here, and in localStorage, until the database has it.

import * as api from "./api.js";

const SAVE_DELAY_MS = 250;
const PREFIX = "duma.draft.";

const held = new Map();
let timer = null;
let saving = false;
let onChange = () => {};

/** A web view may have no localStorage, or a full one. Memory still holds the draft then. */
function withStorage(action) {
  try {
    action(localStorage);
  } catch {}
}

export function start(listener) {
  onChange = listener;
  withStorage((storage) => {
    for (const [key, value] of Object.entries(storage)) {
      if (key.startsWith(PREFIX)) held.set(key.slice(PREFIX.length), JSON.parse(value));
    }
  });
}

/** The question's draft, if it is newer than the database's. */
export const unsaved = (id) => held.get(id);

export function keep(id, draft) {
  held.set(id, draft);
  withStorage((storage) => storage.setItem(PREFIX + id, JSON.stringify(draft)));
  timer ??= setTimeout(save, SAVE_DELAY_MS);
}

export function release(id) {
  held.delete(id);
  withStorage((storage) => storage.removeItem(PREFIX + id));
}

/** One request at a time, so that an older draft never lands on a newer one. */
export async function save() {
  clearTimeout(timer);
  timer = null;
  if (saving) return;
  saving = true;
  const tried = new Map();
  const untried = () => [...held].find(([id, draft]) => tried.get(id) !== draft);
  for (let entry; (entry = untried());) {
    tried.set(...entry);
    await saveOne(...entry);
  }
  saving = false;
  onChange();
}

async function saveOne(id, draft) {
  try {
    await api.saveDraft(id, draft);
  } catch (error) {
    const pastSaving = error.status === 404 || error.status === 409;
    if (!pastSaving) return; // It is tried again at the next edit or reconnection.
  }
  if (held.get(id) === draft) release(id);
}
