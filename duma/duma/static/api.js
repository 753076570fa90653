// The page's side of the REST API and the event feed.

const RECONNECT_MS = 1000;

export class ApiError extends Error {
  /** `status` is 0 when the server could not be reached. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Half of an emoji is not valid Unicode, and the server would refuse the whole text for it.
const wellFormed = (_, value) => (typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value);

async function request(method, path, body) {
  let response, reply;
  try {
    response = await fetch(`/api${path}`, {
      method,
      headers: body ? { "Content-Type": "application/json" } : {},
      body: body && JSON.stringify(body, wellFormed),
    });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    throw new ApiError("Duma did not answer. Check that it is running, then try again.", 0);
  }
  if (!response.ok) throw new ApiError(reply.error, response.status);
  return reply;
}

export const list = (offset, limit) => request("GET", `/questions?offset=${offset}&limit=${limit}`);
export const question = (id) => request("GET", `/questions/${id}`);
export const saveDraft = (id, draft) => request("PUT", `/questions/${id}/draft`, draft);
export const respond = (id, response) => request("POST", `/questions/${id}/response`, response);
export const startRecording = (id) => request("POST", `/questions/${id}/recording/start`);
export const stopRecording = (id) => request("POST", `/questions/${id}/recording/stop`);
export const discardRecording = (id) => request("DELETE", `/questions/${id}/recording`);
export const chooseLanguage = (language) => request("PUT", "/language", { language });

/** Calls `on[event.type]` for each event, and `on.open` and `on.close` as the server comes and goes. */
export function listen(on) {
  const socket = new WebSocket(`ws://${location.host}/api/events`);
  socket.onopen = on.open;
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    on[event.type]?.(event);
  };
  socket.onclose = () => {
    on.close();
    setTimeout(listen, RECONNECT_MS, on);
  };
}
