"""Discord's own description of its API."""

import functools
import json

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from tests import needs


@functools.cache
def _validator(operation_id, part):
    document, registry = _document()
    (pointer,) = (
        f"urn:discord#/paths/{path.replace('/', '~1')}/{method}"
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if method != "parameters" and operation["operationId"] == operation_id
    )
    return Draft202012Validator({"$ref": f"{pointer}/{part}/content/application~1json/schema"}, registry=registry)


@functools.cache
def _document():
    document = json.loads(needs.discord_openapi().read_text())
    return document, Registry().with_resource("urn:discord", DRAFT202012.create_resource(document))


def problems(operation_id, part, body):
    """What is wrong with `body` as the `requestBody`, or one of the `responses/STATUS`, of an operation."""
    return [error.message for error in _validator(operation_id, part).iter_errors(body)]
