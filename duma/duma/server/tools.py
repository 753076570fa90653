"""The four MCP tools. Their docstrings are what agents read."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any, Final

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations
from pydantic import BeforeValidator, Field
from starlette.requests import Request

from duma.errors import DumaError
from duma.inbox import Inbox
from duma.questions import MAX_OPTIONS, MAX_WAIT_SECONDS, Status, check_agent_id
from duma.server.callers import Callers

_INSTRUCTIONS: Final = (
    "Duma is your user's inbox. Post a question with ask_question, go on with whatever does not depend on it,"
    " and collect the answer later with get_response. An answer may take minutes or hours."
)


@dataclass(frozen=True)
class _Services:
    inbox: Inbox
    callers: Callers


Call = Context[_Services, Request]


def _blank_means(default: object) -> BeforeValidator:
    """Accepts the null or "" that models send for an argument they mean to omit. The schema stays plain."""
    return BeforeValidator(lambda value: default if value in (None, "") else value)


AgentId = Annotated[
    str,
    Field(
        description="A name that you pick once and use in every call. Name your project and task,"
        " as in 'webshop/checkout-refactor', so that the user knows who is asking."
    ),
]


async def ask_question(
    call: Call,
    agent_id: AgentId,
    question_short_description: Annotated[str, Field(description="A title of 5 to 10 words at most.")],
    question_body: Annotated[
        str,
        Field(description="The question in Markdown, with all that is needed to answer it without your context."),
    ],
    proposed_answers: Annotated[
        list[Annotated[str, Field(coerce_numbers_to_str=True)]],
        Field(default=[], description=f"Up to {MAX_OPTIONS} options. The user may tick any number, or none."),
        _blank_means([]),
    ],
    high_priority: Annotated[
        bool,
        Field(description="Puts it first in the list. Use it only when you are blocked."),
        _blank_means(False),
    ] = False,
) -> CallToolResult:
    """Ask your user a question without stopping work. Returns {"question_id"} at once.

    The user answers when it suits them, by ticking options, typing or speaking. Go on with whatever
    does not depend on the answer, and look again later with get_response. Do not ask twice.
    """
    id = _services(call).inbox.ask(agent_id, question_short_description, question_body, proposed_answers, high_priority)
    return _result({"question_id": id})


async def get_response(
    call: Call,
    agent_id: AgentId,
    question_id: Annotated[str, Field(description="The id that ask_question returned.")],
    mark_retrieved: Annotated[
        bool, Field(description="Show the user that you have collected the answer."), _blank_means(True)
    ] = True,
    wait_seconds: Annotated[
        float,
        Field(ge=0, le=MAX_WAIT_SECONDS, description="How long to wait for it, if you have nothing else to do."),
        _blank_means(0),
    ] = 0,
) -> CallToolResult:
    """Collect the answer to a question that you asked. It can be read again at any time.

    Returns {"status": "pending"}: go on working, and look again later. Or returns {"status": "answered",
    "selected_options", "text_response", "voice_transcript"}, where the last two may be null. Read all
    three, as the user may qualify an option in text or speech.
    """
    services = _services(call)
    check_agent_id(agent_id)
    with services.callers.track(call.request_context) as caller:
        answer = await services.inbox.answer_for(agent_id, question_id, wait_seconds)
        if answer and mark_retrieved and await caller.is_listening():
            services.inbox.mark_retrieved(question_id)
    return _result(answer.for_agents() if answer else {"status": Status.PENDING})


async def list_my_pending_questions(call: Call, agent_id: AgentId) -> CallToolResult:
    """List your questions that have no answer yet, oldest first.

    Returns {"questions": [{"question_id", "short_description", "status"}]}. Go on working while they wait.
    """
    return _listing(call, agent_id, [status for status in Status if status.for_agents is Status.PENDING])


async def list_all_my_questions(call: Call, agent_id: AgentId) -> CallToolResult:
    """List every question that you have asked, oldest first. Use it to recover ids that you have lost.

    Returns {"questions": [{"question_id", "short_description", "status"}]}. The status is "pending",
    "answered" (collect it with get_response) or "retrieved".
    """
    return _listing(call, agent_id, list(Status))


def _listing(call: Call, agent_id: str, statuses: Sequence[Status]) -> CallToolResult:
    check_agent_id(agent_id)
    questions = [
        {
            "question_id": question.id,
            "short_description": question.title,
            "status": question.status.for_agents,
        }
        for question in _services(call).inbox.store.asked_by(agent_id, statuses)
    ]
    return _result({"questions": questions})


def _services(call: Call) -> _Services:
    return call.request_context.lifespan_context


def _result(value: dict[str, object]) -> CallToolResult:
    # Built by hand: a declared result type would add nullable types to the schema and nulls to "pending".
    text = json.dumps(value, ensure_ascii=False)
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=value)


_READS: Final = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES: Final = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_TOOLS: Final[dict[Callable[..., object], ToolAnnotations]] = {
    ask_question: _WRITES,
    get_response: _WRITES,
    list_my_pending_questions: _READS,
    list_all_my_questions: _READS,
}


class ToolServer(MCPServer[Any]):
    """Describes the tools. Subclasses say how a call is carried out."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            "duma",
            instructions=_INSTRUCTIONS,
            version=version("parley"),
            log_level=None,
            subscriptions=False,
            **options,
        )
        for tool, annotations in _TOOLS.items():
            self.add_tool(tool, description=inspect.getdoc(tool), annotations=annotations)


class InboxTools(ToolServer):
    def __init__(self, inbox: Inbox) -> None:
        services = _Services(inbox, Callers())

        @asynccontextmanager
        async def lifespan(_: object) -> AsyncIterator[_Services]:
            yield services

        super().__init__(lifespan=lifespan, middleware=[services.callers])

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            # The SDK withholds the text of any exception but its own.
            if isinstance(error.__cause__, DumaError):
                raise ToolError(str(error.__cause__)) from None
            raise
