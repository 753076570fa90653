"""The floor: a Starlette app that only forwards, with no authentication or database. Usage: floor.py PORT"""

import sys
from collections.abc import Awaitable, Callable

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

listeners: dict[str, WebSocket] = {}


async def listen(socket: WebSocket) -> None:
    await socket.accept()
    listeners[socket.path_params["topic"]] = socket
    await socket.send_text("open")
    async for _ in socket.iter_text():
        pass


async def publish(request: Request) -> Response:
    await listeners[request.path_params["topic"]].send_text((await request.body()).decode())
    return Response()


def routes(on_post: Callable[[Request], Awaitable[Response]]) -> list[BaseRoute]:
    return [WebSocketRoute("/{topic}/ws", listen), Route("/{topic}", on_post, methods=["POST"])]


def serve(app: Starlette) -> None:
    uvicorn.run(app, port=int(sys.argv[1]), ws_per_message_deflate=False, log_level="warning", timeout_keep_alive=75)


if __name__ == "__main__":
    serve(Starlette(routes=routes(publish)))
