"""The `cronjob` tool's actions. They block, and their replies are cut to fit a model's context."""

import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from msgspec import Meta, Struct

from cron.definition.options import option_table
from cron.definition.validate import convert
from cron.support.errors import Refusal, did_you_mean
from cron.support.text import clip, one_line
from cron.support.units import counted
from gateway.mcp.policy import Policy
from gateway.mcp.tool import ACTIONS, EXTRAS
from gateway.service.client import Client, Json

_MOST_ROWS, _LONG_TEXT, _SHORT_TEXT = 50, 3000, 300
_DRY_RUN_TIMEOUT = 3600
_BLANKS: tuple[object, ...] = ("", [], False)
_BY_TAG = ("list", "update", "pause", "resume", "run", "remove")
_BRIEF = (
    "id name tags state paused_reason next_run_at last_outcome last_error held heartbeat_status"
)
_RUN = "id trigger started_at outcome reason message error warnings model_calls cost_usd"


class Request(Struct, frozen=True):
    job_id: str = ""
    tag: str = ""
    count: int = 0
    paused: bool = False
    reason: str | None = None
    force: bool = False
    context: str = ""
    query: str = ""
    limit: Annotated[int, Meta(ge=0)] = 0
    offset: Annotated[int, Meta(ge=0)] = 0
    wish: str = ""
    list_number: Annotated[int, Meta(ge=0)] = 0
    save: bool = False


def act(client: Client, policy: Policy, arguments: Json) -> Json:
    """Raises Refusal."""
    given = {name: value for name, value in arguments.items() if value is not None}
    action = str(given.pop("action", "")).strip().lower()
    if action not in ACTIONS:
        raise Refusal(f"action must be one of {', '.join(ACTIONS)}.{did_you_mean(action, ACTIONS)}")
    request = convert({name: given.pop(name) for name in EXTRAS if name in given}, Request)
    # Some models fill in every field of a schema. Only an edit can mean something by a blank.
    unused = [name for name, value in given.items() if value not in _BLANKS]
    if unused and action not in ("create", "update", "test", "watch"):
        raise Refusal(f"`{action}` does not take {one_line(unused[0], 60)}. Use `update` for that.")
    if request.tag and action not in _BY_TAG:
        raise Refusal(f"`{action}` does not take tag. `tags` sets a job's tags.")
    perform: Callable[[], Json] = getattr(_Actions(client, policy, request, given), f"do_{action}")
    return {key: value for key, value in perform().items() if key != "warnings" or value}


class _Actions:
    def __init__(self, client: Client, policy: Policy, request: Request, fields: Json) -> None:
        self._client, self._policy, self._request, self._fields = client, policy, request, fields

    def _job(self) -> Json:
        if not self._request.job_id.strip():
            raise Refusal("job_id is required. `list` shows the jobs.")
        job: Json = self._client.get("/api/crons/show", job_id=self._request.job_id)["job"]
        return job

    def _jobs(self) -> list[Json]:
        """The job that is named, or the jobs of the tag."""
        if not (tag := self._request.tag):
            return [self._job()]
        if self._request.job_id.strip():
            raise Refusal("Give job_id or tag, but not both. `tags` sets a job's tags.")
        answer = self._client.get("/api/crons", tag=tag)
        if not answer["jobs"]:
            hint = did_you_mean(tag, answer["tags"])
            raise Refusal(f"No job has the tag '{one_line(tag, 60)}'.{hint}")
        return list(answer["jobs"])

    def _jobs_to_change(self, verb: str) -> list[Json]:
        """Requests then name these by id, so a job that is tagged meanwhile is not touched."""
        jobs = self._jobs()
        for job in jobs:
            self._policy.check_job(job)
        if self._request.tag and self._request.count != len(jobs):
            raise Refusal(
                f"This would {verb} {counted(len(jobs), 'job')}, so nothing was changed. "
                f"Tell the user, and if they agree, call again with count {len(jobs)}."
            )
        return jobs

    def _many(self, answer: Json) -> Json:
        if not self._request.tag:
            return _reply(answer, job=_brief(answer["job"]))
        jobs = answer["jobs"]
        return _reply(answer, count=len(jobs), jobs=[*map(_brief, jobs[:_MOST_ROWS])])

    def _selection(self) -> Json:
        tag = self._request.tag or None
        jobs = self._jobs()
        return {"tag": tag} if tag else {"job_id": jobs[0]["id"]}

    def do_create(self) -> Json:
        self._policy.check_fields(self._fields, None)
        pause = {"paused": self._request.paused or None, "paused_reason": self._request.reason}
        given = self._fields | (pause if self._request.paused else {})
        return self._described(self._client.post("/api/crons/create", **given))

    def do_update(self) -> Json:
        jobs = self._jobs_to_change("edit")
        for job in jobs:
            self._policy.check_fields(self._fields, job)
        if self._request.paused or not self._fields:
            raise Refusal("`update` takes the fields to change. To pause a job, use `pause`.")
        ids = [job["id"] for job in jobs]
        answer = self._client.post("/api/crons/update", job_ids=ids, **self._fields)
        changes = [
            {key: _cut(change[key], _SHORT_TEXT) for key in ("name", "option", "old", "new")}
            for change in answer["changes"][:_MOST_ROWS]
        ]
        reply = _reply(answer, count=len(ids)) if self._request.tag else self._described(answer)
        return reply | {"changes": changes}

    def do_watch(self) -> Json:
        self._policy.check_fields(self._fields, None)
        request, given = self._request, {k: v for k, v in self._fields.items() if v not in _BLANKS}
        given |= {"wish": request.wish, "list": request.list_number or None, "create": request.save}
        given |= {"paused": True, "paused_reason": request.reason} if request.paused else {}
        self._client.timeout = _DRY_RUN_TIMEOUT
        answer = self._client.post("/api/crons/watch", **given, public_only=True)
        lists = [_picked(each, ("number", "name", "count", "key")) for each in answer["lists"]]
        found = {"lists": lists, "list_number": answer["list"], "feeds": answer["feeds"]}
        chosen = {name: value for name, value in answer["fields"].items() if name not in given}
        found |= {"chosen_fields": chosen, **_sampled(answer)}
        return found | (self._described(answer) if request.save else _reply(answer))

    def do_tune(self) -> Json:
        job, request = self._job(), self._request
        self._policy.check_job(job)
        self._client.timeout = _DRY_RUN_TIMEOUT
        given = {"wish": request.wish, "apply": request.save, "public_only": True}
        answer = self._client.post("/api/crons/tune", job_id=job["id"], **given)
        found = {"fields": answer["fields"], "saved": answer["applied"], **_sampled(answer)}
        return _reply(answer, **found, backtest=answer["backtest"]["summary"])

    def do_list(self) -> Json:
        request = self._request
        if request.job_id.strip():
            return self._described(self._client.get("/api/crons/show", job_id=request.job_id))
        limit = min(request.limit or _MOST_ROWS, _MOST_ROWS)
        page = {"tag": request.tag or None, "limit": limit, "offset": request.offset}
        answer = self._client.get("/api/crons", q=request.query, **page)
        return _reply(answer, jobs=[*map(_brief, answer["jobs"])], total=answer["total"])

    def do_pause(self) -> Json:
        given = self._selection() | {"reason": self._request.reason}
        return self._many(self._client.post("/api/crons/pause", **given))

    def do_resume(self) -> Json:
        return self._many(self._client.post("/api/crons/resume", **self._selection()))

    def do_remove(self) -> Json:
        jobs = self._jobs_to_change("remove")
        answer = self._client.post("/api/crons/delete", job_ids=[job["id"] for job in jobs])
        if self._request.tag:
            return _reply(answer, count=len(jobs))
        return _reply(answer, removed=_picked(jobs[0], ("id", "name")))

    def do_run(self) -> Json:
        jobs, extras = self._jobs(), self._extras()
        for job in jobs if extras else ():
            self._policy.check_job(job)
        ids = [job["id"] for job in jobs if job["enabled"]] or [jobs[0]["id"]]
        answer = self._client.post("/api/crons/run", job_ids=ids, refuse_paused=True, **extras)
        if not answer["ok"]:
            name = answer["run"]["job_name"]
            raise Refusal(f"Job '{name}' is already running. `runs` shows how it ends.")
        if self._request.tag:
            return _reply(answer, started=len(ids), paused_or_completed=len(jobs) - len(ids))
        run = self._client.get("/api/crons/wait", run_id=answer["run"]["id"])["run"]
        # With no gateway to hand it to, the run lives only as long as this call.
        while run["outcome"] is None and self._client.is_local:
            run = self._client.get("/api/crons/wait", run_id=run["id"])["run"]
        if run["outcome"] is None:
            answer["warnings"].append("It is still running. `runs` shows how it ends.")
        return _reply(answer, run=_picked(run, [*_RUN.split(), "deliveries"], _LONG_TEXT))

    def do_test(self) -> Json:
        job = self._job() if self._request.job_id.strip() else None
        given = self._fields | self._extras()
        if job and given:
            self._policy.check_job(job)
        if given or not job:
            self._policy.check_fields(self._fields, job)
        self._client.timeout = _DRY_RUN_TIMEOUT
        answer = self._client.post("/api/crons/test", job_id=job and job["id"], **given)
        # A prompt or a message already holds what the gates saw.
        seen = () if answer["prompt"] or answer["message"] else ("script_output", "monitor_output")
        keys = ("outcome", "reason", "message", "error", "prompt", "gates", "screened", *seen)
        return _reply(answer, would_wake=answer["would_wake"], **_picked(answer, keys, _LONG_TEXT))

    def do_runs(self) -> Json:
        limit, job_id = min(self._request.limit or 10, _MOST_ROWS), self._request.job_id.strip()
        runs = self._client.get("/api/crons/runs", job_id=job_id or None, limit=limit)["runs"]
        return {"runs": [_picked(run, ["job_name", *_RUN.split()]) for run in runs]}

    def do_items(self) -> Json:
        request = self._request
        page = {"limit": min(request.limit or 20, _MOST_ROWS), "offset": request.offset}
        answer = self._client.get(
            "/api/crons/items", job_id=self._job()["id"], q=request.query, **page
        )
        items = [
            _picked(item, ("key", "title", "link", "list", "matches", "muted"))
            | {"fields": _cut(json.dumps(item["fields"], ensure_ascii=False), 2 * _SHORT_TEXT)}
            for item in answer["items"]
        ]
        return {"items": items, "total": answer["total"], "keyed_by": answer["keyed_by"]}

    def _extras(self) -> Json:
        extras = {"force": self._request.force, "context": self._request.context}
        return {name: value for name, value in extras.items() if value}

    def _described(self, answer: Json) -> Json:
        job = answer["job"] | {"repeat": answer["job"]["repeat"]["times"]}
        set_options = [o["name"] for o in option_table() if job[o["name"]] != o["default"]]
        shown = {name: _cut(job[name], _LONG_TEXT) for name in set_options} | _brief(job)
        if job["heartbeat"]:
            shown["ping_address"] = (
                "It is secret, so you are not shown it. The user gets it with "
                f"`wakegate cron heartbeat {job['id']}`."
            )
        shown["editable"] = self._policy.is_editable(job)
        return _reply(answer, job=shown, meaning=answer["meaning"], next=answer["next"])


def _reply(answer: Json, /, **reply: Any) -> Json:
    return reply | {"warnings": _cut(answer["warnings"], _LONG_TEXT)}


def _sampled(answer: Json) -> Json:
    preview = answer["preview"]
    rows = [_picked(row, ("key", "title", "link", "matches")) for row in preview["rows"][:5]]
    names = [one_line(column["name"], 60) for column in preview["columns"]]
    counts = {"items": preview["count"], "matching": preview["matching"]}
    chosen = {name: answer[name] for name in ("chosen_by", "coverage")}
    return counts | {"item_fields": names, "sample": rows} | chosen


def _brief(job: Json) -> Json:
    return _picked(job, _BRIEF.split()) | {"schedule": job["schedule_display"]}


def _picked(record: Json, keys: Iterable[str], limit: int = _SHORT_TEXT) -> Json:
    """Empty values are left out."""
    return {key: _cut(record[key], limit) for key in keys if record[key]}


def _cut(value: Any, limit: int) -> Any:
    if isinstance(value, list):
        return [_cut(item, max(limit // len(value), _SHORT_TEXT)) for item in value[:20]]
    return clip(value, limit) if isinstance(value, str) else value
