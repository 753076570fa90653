"""The part of Discord's API that the mock implements. A function is named after its operation."""

from collections.abc import Awaitable, Callable

from msgspec import UNSET
from msgspec.structs import replace

from mockdiscord import payloads, views
from mockdiscord.errors import DiscordError, InvalidForm, OAuthError
from mockdiscord.model import Json
from mockdiscord.web.call import Call

Handler = Callable[[Call], Awaitable[object]]


async def oauth2_token(call: Call) -> Json:
    match call.form.get("grant_type"):
        case "authorization_code":
            return call.discord.grants.exchange_code(call.form)
        case "client_credentials":
            return call.discord.grants.for_owner(call.discord.owner.id, call.form)
    raise OAuthError("unsupported_grant_type", "That grant_type is not supported.")


async def oauth2_revoke(call: Call) -> Json:
    if "token" not in call.form:
        raise OAuthError("invalid_request", 'Missing "token" in request.')
    if grant := call.discord.grants.find(call.form["token"]):
        call.discord.grants.revoke_all(grant.user_id)
        if grant.user_id in call.discord.people.by_id:
            call.discord.update_user(grant.user_id, {"installed": False})
    return {}


async def get_my_user(call: Call) -> Json:
    if call.credential("Bot"):
        return views.own_profile(views.bot(call.discord.app))
    grant = call.discord.grants.find(call.credential("Bearer"))
    if grant is None or "identify" not in grant.scopes:
        raise DiscordError(401, violation="No live access token with the identify scope")
    return views.own_profile(views.user(call.discord.people.by_id.get(grant.user_id, call.discord.owner)))


async def list_my_guilds(call: Call) -> list[Json]:
    return [views.SERVER] if call.discord.app.bot_in_server else []


async def get_my_application(call: Call) -> Json:
    installs = sum(user.installed for user in call.discord.people.by_id.values())
    return views.application(call.discord.app, call.discord.owner, installs)


async def update_my_application(call: Call) -> Json:
    edit = call.payload(payloads.ApplicationEdit)
    if (url := edit.interactions_endpoint_url) is not UNSET:
        if url and await call.discord.endpoint.verification_failure(url):
            problem = "The specified interactions endpoint url could not be verified."
            error = InvalidForm("interactions_endpoint_url", problem)
            error.violation = None  # The request was sound; the probes record what the endpoint did.
            raise error
        call.discord.app.interactions_url = url
    if config := edit.integration_types_config:
        # Whether Discord merges is unknown, so the mock replaces.
        call.discord.app.integration_types = [1 if kind == "1" else 0 for kind in sorted(config)]
    return await get_my_application(call)


async def create_dm(call: Call) -> Json:
    """Succeeds even for someone whom no message would reach."""
    recipient_id = call.payload(payloads.CreateDm).recipient_id
    if recipient := call.discord.people.by_id.get(recipient_id):
        return views.channel(recipient)
    raise DiscordError(400, 50007 if recipient_id == call.discord.app.id else 50033)


async def create_message(call: Call) -> Json:
    message = call.discord.dms.send(call.recipient(), call.payload(payloads.MessageCreate))
    return views.message(message, call.discord.app)


async def list_messages(call: Call) -> list[Json]:
    """Newest first, and without their nonces, which Discord does not store."""
    query = payloads.parse(dict(call.request.query), payloads.MessageQuery)
    earlier = [m for m in call.discord.dms.of(call.recipient()) if int(m.id) < int(query.before) and not m.ephemeral]
    return [views.message(replace(m, nonce=None), call.discord.app) for m in earlier[::-1][: int(query.limit)]]


async def get_message(call: Call) -> Json:
    return views.message(call.message(), call.discord.app)


async def update_message(call: Call) -> Json:
    message, edit = call.message(), call.payload(payloads.MessageEdit)
    if not call.json:
        raise DiscordError(400, 50006, violation="The edit is empty")
    call.discord.limiter.admit_edit(message)
    return views.message(call.discord.dms.edit(message, edit), call.discord.app)


async def delete_message(call: Call) -> None:
    call.discord.dms.delete(call.message())


ROUTES: list[tuple[str, str, Handler]] = [
    ("POST", "/v10/channels/{channel_id}/messages", create_message),
    ("GET", "/v10/channels/{channel_id}/messages", list_messages),
    ("PATCH", "/v10/channels/{channel_id}/messages/{message_id}", update_message),
    ("GET", "/v10/channels/{channel_id}/messages/{message_id}", get_message),
    ("DELETE", "/v10/channels/{channel_id}/messages/{message_id}", delete_message),
    ("POST", "/v10/users/@me/channels", create_dm),
    ("GET", "/v10/users/@me", get_my_user),
    ("GET", "/v10/users/@me/guilds", list_my_guilds),
    ("GET", "/v10/applications/@me", get_my_application),
    ("PATCH", "/v10/applications/@me", update_my_application),
    ("POST", "/v10/oauth2/token", oauth2_token),
    ("POST", "/oauth2/token", oauth2_token),
    ("POST", "/v10/oauth2/token/revoke", oauth2_revoke),
    ("POST", "/oauth2/token/revoke", oauth2_revoke),
]
