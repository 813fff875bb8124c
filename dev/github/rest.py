"""The REST endpoints that the operator uses, with only the fields that it reads."""

from typing import Any

from aiohttp import web

from dev.github.repository import Repository
from dev.github.resolver import Json

REPOSITORY = web.RequestKey("repository", Repository)
VIEWER = web.RequestKey("viewer", str)
STORAGE = web.RequestKey("storage", str)

_LEGACY_PERMISSIONS = {"maintain": "write", "triage": "read"}
_REPO = "/api/v3/repos/{owner}/{name}"
routes = web.RouteTableDef()


def error_response(status: int, message: str, *errors: str) -> web.Response:
    details = {"errors": [{"message": each} for each in errors]} if errors else {}
    return web.json_response({"message": message, **details}, status=status)


def _by_number(request: web.Request, things: dict[int, Any]) -> Any:
    if (found := things.get(int(request.match_info["number"]))) is None:
        raise web.HTTPNotFound
    return found


def _item(request: web.Request) -> Json:
    item: Json = _by_number(request, request[REPOSITORY].items)
    return item


@routes.get(_REPO)
async def repository(request: web.Request) -> web.Response:
    return web.json_response({"default_branch": "main"})


@routes.get(_REPO + "/collaborators/{login}/permission")
async def permission(request: web.Request) -> web.Response:
    if (role := request[REPOSITORY].roles.get(request.match_info["login"])) is None:
        raise web.HTTPNotFound
    return web.json_response({"permission": _LEGACY_PERMISSIONS.get(role, role), "role_name": role})


@routes.get(_REPO + "/branches/{branch:.+}")
async def branch(request: web.Request) -> web.Response:
    required = {"contexts": request[REPOSITORY].protected_checks}
    return web.json_response({"protection": {"required_status_checks": required}})


@routes.get(_REPO + "/rules/branches/{branch:.+}")
async def rules(request: web.Request) -> web.Response:
    checks = [{"context": name} for name in request[REPOSITORY].ruleset_checks]
    required = {"type": "required_status_checks", "parameters": {"required_status_checks": checks}}
    return web.json_response([{"type": "deletion"}, required])


@routes.post(_REPO + "/pulls")
async def open_pull(request: web.Request) -> web.Response:
    repo, new = request[REPOSITORY], await request.json()
    if not {new["head"], new["base"]} <= repo.branches.keys():
        return error_response(422, "Validation Failed")
    same = {
        "headRefName": new["head"],
        "baseRefName": new["base"],
        "state": "OPEN",
        "isCrossRepository": False,
    }
    if any(same.items() <= each.items() for each in repo.items.values()):
        return error_response(422, "Validation Failed", "A pull request already exists.")
    pull = repo.open_pull(
        new["head"], new["base"], title=new["title"], body=new["body"], isDraft=new["draft"]
    )
    return web.json_response({"number": pull["number"]}, status=201)


@routes.get(_REPO + "/issues")
async def issues(request: web.Request) -> web.Response:
    """Lists issues and, as GitHub does, pull requests too."""
    wanted, state = set(request.query["labels"].casefold().split(",")), request.query["state"].upper()
    found = [
        {"number": item["number"], "updated_at": item["updatedAt"]}
        for item in reversed(request[REPOSITORY].items.values())
        if item["state"] == state and wanted <= {label["name"].casefold() for label in item["labels"]}
    ]
    return web.json_response(found[: int(request.query["per_page"])])


@routes.get(_REPO + "/issues/{number}")
async def issue(request: web.Request) -> web.Response:
    item = _item(request)
    return web.json_response({"title": item["title"], "body": item["body"] or None, "html_url": item["url"]})


@routes.post(_REPO + "/issues/{number}/comments")
async def comment(request: web.Request) -> web.Response:
    made = request[REPOSITORY].comment(
        _item(request)["number"], request[VIEWER], (await request.json())["body"]
    )
    return web.json_response({"id": made["databaseId"]}, status=201)


@routes.patch(_REPO + "/issues/comments/{number}")
async def edit_comment(request: web.Request) -> web.Response:
    comments = {c["databaseId"]: c for item in request[REPOSITORY].items.values() for c in item["comments"]}
    _by_number(request, comments)["body"] = (await request.json())["body"]
    return web.json_response({})


@routes.post(_REPO + "/issues/{number}/labels")
async def add_labels(request: web.Request) -> web.Response:
    for name in (await request.json())["labels"]:
        request[REPOSITORY].label(_item(request)["number"], name, request[VIEWER])
    return web.json_response([])


@routes.post(_REPO + "/issues/{number}/assignees")
async def assign(request: web.Request) -> web.Response:
    logins = (await request.json())["assignees"]
    assignees, known = _item(request)["assignees"], request[REPOSITORY].roles
    assignees += [login for login in logins if login in known and login not in assignees]
    return web.json_response({}, status=201)


@routes.get(_REPO + "/check-runs/{number}")
async def check_run(request: web.Request) -> web.Response:
    run = _by_number(request, request[REPOSITORY].runs)
    return web.json_response({"output": {"summary": run["summary"], "text": run["text"]}})


@routes.get(_REPO + "/actions/jobs/{number}")
async def job(request: web.Request) -> web.Response:
    return web.json_response({"steps": _by_number(request, request[REPOSITORY].runs)["steps"]})


@routes.get(_REPO + "/actions/jobs/{number}/logs")
async def job_log(request: web.Request) -> web.Response:
    repo = request[REPOSITORY]
    _by_number(request, repo.logs)
    raise web.HTTPFound(f"{request[STORAGE]}/{repo.full_name}/{request.match_info['number']}?sig=signed")
