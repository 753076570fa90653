"""The mock's state in the shapes that Discord's API gives."""

from datetime import UTC, datetime

from mockdiscord.model import Application, Json, Message, User

SERVER: Json = {
    "id": "1100000000000000000",
    "name": "Friends",
    "icon": None,
    "banner": None,
    "owner": False,
    "permissions": "0",
    "features": [],
}


def user(person: User) -> Json:
    return {
        "id": person.id,
        "username": person.username,
        "global_name": person.global_name,
        "avatar": person.avatar,
        "discriminator": "0",
        "public_flags": 0,
        "flags": 0,
        "primary_guild": None,
    }


def bot(app: Application) -> Json:
    return user(User(app.id, "", app.name)) | {"discriminator": "4821", "bot": True}


def own_profile(public_profile: Json) -> Json:
    return public_profile | {"mfa_enabled": False, "locale": "en-US"}


def channel(recipient: User) -> Json:
    return {"id": recipient.channel_id, "type": 1, "flags": 0, "recipients": [user(recipient)]}


def message(stored: Message, app: Application) -> Json:
    view = {
        "id": stored.id,
        "channel_id": stored.channel_id,
        "type": 0,
        "author": bot(app),
        "content": stored.content,
        "embeds": stored.embeds,
        "components": stored.components,
        "attachments": [],
        "flags": stored.flags,
        "timestamp": _iso(stored.created_at),
        "edited_timestamp": _iso(stored.edited_at) if stored.edited_at else None,
        "mentions": [],
        "mention_roles": [],
        "mention_everyone": "@everyone" in stored.pings or "@here" in stored.pings,
        "pinned": False,
        "tts": False,
    }
    return view if stored.nonce is None else view | {"nonce": stored.nonce}


def application(app: Application, owner: User, installs: int) -> Json:
    scopes = {0: ["applications.commands", "bot"], 1: ["applications.commands"]}
    return {
        "id": app.id,
        "name": app.name,
        "icon": None,
        "description": "",
        "type": None,
        "flags": 0,
        "flags_new": "0",
        "verify_key": app.public_key,
        "bot": bot(app),
        "bot_public": app.bot_public,
        "bot_require_code_grant": app.bot_require_code_grant,
        "redirect_uris": app.redirect_uris,
        "interactions_endpoint_url": app.interactions_url,
        "role_connections_verification_url": None,
        "integration_types_config": {
            str(kind): {"oauth2_install_params": {"scopes": scopes[kind], "permissions": "0"}}
            for kind in app.integration_types
        },
        "owner": user(owner),
        "team": None,
        "approximate_guild_count": int(app.bot_in_server),
        "approximate_user_install_count": installs,
        "approximate_user_authorization_count": installs,
        "explicit_content_filter": 0,
        "eligible_oauth2_scopes": ["identify", "applications.commands", "bot"],
    }


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
