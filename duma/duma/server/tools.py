"""The MCP tools. Their docstrings are what agents read."""

import asyncio
import inspect
import json
import shlex
from collections.abc import Callable
from contextlib import nullcontext
from importlib.metadata import version
from typing import Annotated, Any, Final, Literal, cast

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations
from pydantic import BeforeValidator, Field
from starlette.requests import Request

from duma.delivery import Delivery
from duma.errors import DumaError
from duma.executable import own_command
from duma.inbox import Inbox
from duma.questions import MAX_OPTIONS, MAX_WAIT_SECONDS, Answer, Status, check_agent_id
from duma.server.callers import Callers
from duma.server.long_lists import placeholder_for

_INSTRUCTIONS: Final = (
    "Duma is your user's inbox. Post a question with ask_question, go on with whatever does not depend on it,"
    " and collect the answer later with get_response. An answer may take minutes or hours."
    " Before you end your turn with a question open, see ask_question for how to be woken by its answer."
)

Call = Context[Any, Request]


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
QuestionId = Annotated[str, Field(description="The id that ask_question returned.")]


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
    If you no longer need the answer, call withdraw_question.

    To be woken by the answer after your turn ends: in Claude Code with Duma's hook, just end your turn,
    and you will be told when to call get_response. Otherwise, or if unsure, start this as a background
    job, which prints the answer and exits when there is one:
    WAIT_COMMAND
    If a finished job cannot wake you, keep calling get_response with wait_seconds 50 instead.
    """
    id = _tools(call).inbox.ask(agent_id, question_short_description, question_body, proposed_answers, high_priority)
    return _result({"question_id": id})


async def get_response(
    call: Call,
    agent_id: AgentId,
    question_id: QuestionId,
    mark_retrieved: Annotated[
        bool, Field(description="Show the user that you have collected the answer."), _blank_means(True)
    ] = True,
    wait_seconds: Annotated[
        float,
        Field(
            ge=0,
            description=f"How long to wait, if you have nothing else to do. Capped at {MAX_WAIT_SECONDS}.",
        ),
        _blank_means(0),
    ] = 0,
) -> CallToolResult:
    """Collect the answer to a question that you asked. It can be read again at any time.

    Returns {"status": "pending"}: go on working, and look again later. Or returns {"status": "answered",
    "selected_options", "text_response", "voice_transcript"}, where the last two may be null. Read all
    three, as the user may qualify an option in text or speech. A question that you withdrew gives
    {"status": "withdrawn"}. To be woken instead of looking again, see ask_question.
    """
    tools = _tools(call)
    with tools.delivery.claiming(question_id) if mark_retrieved else nullcontext():
        outcome = await tools.inbox.outcome_for(agent_id, question_id, min(wait_seconds, MAX_WAIT_SECONDS))
        if isinstance(outcome, Answer) and mark_retrieved and await tools.callers.is_listening(_request(call)):
            tools.delivery.collect(question_id)
    return _result(outcome.for_agents() if outcome else {"status": Status.PENDING})


async def withdraw_question(
    call: Call,
    agent_id: AgentId,
    question_id: QuestionId,
    reason: Annotated[str, Field(description="Why, in a sentence, for the user to read."), _blank_means("")] = "",
) -> CallToolResult:
    """Take back a question whose answer you no longer need, so that the user spends no time on it.

    Returns {"status": "withdrawn"}. If the user answered first, it returns what get_response would:
    their answer, which you should read, or {"status": "pending"} while their speech is transcribed.
    """
    _tools(call).inbox.withdraw(agent_id, question_id, reason)
    return await get_response(call, agent_id, question_id)


async def list_my_pending_questions(call: Call, agent_id: AgentId) -> CallToolResult:
    """List your questions that have no answer yet, oldest first.

    Returns {"questions": [{"question_id", "short_description", "status"}]}. Go on working while they wait.
    """
    return await list_all_my_questions(call, agent_id, "pending")


async def list_all_my_questions(
    call: Call,
    agent_id: AgentId,
    status: Annotated[
        Literal["all", "pending", "answered", "retrieved", "withdrawn"],
        Field(description="List only the questions with this status."),
        _blank_means("all"),
    ] = "all",
    limit: Annotated[
        int, Field(ge=0, description="List only the newest this many. 0 means no limit."), _blank_means(0)
    ] = 0,
) -> CallToolResult:
    """List the questions that you have asked, oldest first. Use it to recover ids that you have lost.

    Returns {"questions": [{"question_id", "short_description", "status"}]}. The status is "pending",
    "answered" (collect it with get_response), "retrieved" or "withdrawn". The whole list can be long,
    so give a status or a limit.
    """
    check_agent_id(agent_id)
    statuses = [each for each in Status if status in ("all", each.for_agents)]
    questions = await asyncio.to_thread(_tools(call).inbox.store.listing, agent_id, statuses, limit)
    return _result({"questions": placeholder_for(questions, _request(call))})


def _tools(call: Call) -> "InboxTools":
    return cast(InboxTools, call.mcp_server)


def _request(call: Call) -> Request:
    return cast(Request, call.request_context.request)


def _result(value: dict[str, object]) -> CallToolResult:
    # Built by hand: a declared result type would add nullable types to the schema and nulls to "pending".
    text = json.dumps(value, ensure_ascii=False)
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=value)


_READS: Final = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES: Final = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_TOOLS: Final[dict[Callable[..., object], ToolAnnotations]] = {
    ask_question: _WRITES,
    get_response: _WRITES,
    withdraw_question: _WRITES,
    list_my_pending_questions: _READS,
    list_all_my_questions: _READS,
}


class ToolServer(MCPServer[Any]):
    """Describes the tools. Subclasses say how a call is carried out."""

    def __init__(self, port: int, **options: Any) -> None:
        super().__init__(
            "duma",
            instructions=_INSTRUCTIONS,
            version=version("parley"),
            log_level=None,
            subscriptions=False,
            **options,
        )
        wait = shlex.join([*own_command(), "wait", "AGENT_ID", "--question", "QUESTION_ID", "--port", str(port)])
        for tool, annotations in _TOOLS.items():
            description = (inspect.getdoc(tool) or "").replace("WAIT_COMMAND", wait)
            self.add_tool(tool, description=description, annotations=annotations)


class InboxTools(ToolServer):
    """Carries calls out on the inbox."""

    def __init__(self, inbox: Inbox, delivery: Delivery, port: int) -> None:
        self.inbox = inbox
        self.delivery = delivery
        self.callers = Callers()
        super().__init__(port, middleware=[self.callers])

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
