"""The routes that keep unsent input, and keep every window's copy of it alike."""

from starlette.requests import Request
from starlette.routing import Route

from duma.drafts import Edit, apply_edit
from duma.events import Drafted
from duma.inbox import Inbox
from duma.questions import Draft
from duma.server.json_routes import as_json, read_body


class DraftsApi:
    """Sending an answer ends its draft, and each route then answers 409."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def routes(self) -> list[Route]:
        table = [("GET", self.show), ("PUT", self.replace), ("PATCH", self.edit)]
        return [Route("/api/questions/{id}/draft", as_json(handler), methods=[method]) for method, handler in table]

    async def show(self, request: Request) -> Draft:
        return self._stored(request.path_params["id"])

    async def replace(self, request: Request) -> None:
        """Version 0.1's route. The page uses `edit`."""
        self._save(request.path_params["id"], await read_body(request, Draft))

    async def edit(self, request: Request) -> Draft:
        id, edit = request.path_params["id"], await read_body(request, Edit)
        draft = apply_edit(self._stored(id), edit)
        self._save(id, draft)
        return draft

    def _stored(self, id: str) -> Draft:
        question = self._inbox.question(id)
        if question.answer:
            self._inbox.require_unanswered(id)
        return question.draft

    def _save(self, id: str, draft: Draft) -> None:
        self._inbox.save_draft(id, draft)
        self._inbox.events.publish(Drafted(self._inbox.summary(id)))
