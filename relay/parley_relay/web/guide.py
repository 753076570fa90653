"""A page of steps to follow in a terminal: HTML for a browser, and Markdown for an agent."""

from html import escape
from typing import NamedTuple

from starlette.responses import Response

from parley_relay.web import pages


class Step(NamedTuple):
    """A heading, a few sentences with `code` in backticks, and the shell commands that they explain."""

    heading: str
    text: str
    commands: str


class Guide(NamedTuple):
    """One whole page."""

    title: str
    introduction: str
    steps: list[Step]

    def as_html(self) -> Response:
        sections = "".join(
            f"<h2>{escape(step.heading)}</h2>{pages.paragraph(step.text)}{_code_block(step.commands)}"
            for step in self.steps
        )
        return pages.page(self.title, pages.paragraph(self.introduction) + sections)

    def as_markdown(self) -> Response:
        sections = "".join(
            f"\n## {step.heading}\n\n{step.text}\n\n```sh\n{step.commands}\n```\n" for step in self.steps
        )
        return Response(f"# {self.title}\n\n{self.introduction}\n{sections}", 200, pages.HEADERS, "text/markdown")


def _code_block(commands: str) -> str:
    """Each command has its own element, so that one that wraps is indented and does not look like two."""
    return "<pre>{}</pre>".format("\n".join(f"<span>{escape(line)}</span>" for line in commands.splitlines()))
