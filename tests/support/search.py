"""Stand-ins for SearXNG and Brave. Each result is a link, a title and a snippet."""

from urllib.parse import parse_qsl, urlsplit

from tests.support.http import LoopbackServer, Response

BRAVE_KEY = "BSA-a-private-key"


class Searxng(LoopbackServer):
    """As searx/webapp.py and webutils.py answer."""

    def __init__(self):
        super().__init__()
        self.results, self.failed, self.has_json = [], [], True

    @property
    def config(self):
        return {"kind": "searxng", "url": self.url}

    @property
    def asked(self):
        return dict(parse_qsl(urlsplit(self.requests[-1].path).query))

    def respond(self, request):
        asked = self.asked
        if urlsplit(request.path).path != "/search":
            return Response(404)
        if asked.get("format") != "json":
            return Response(200, "<html>", {"Content-Type": "text/html"})
        if not self.has_json:
            return Response(403, "<title>403 Forbidden</title>")
        if asked.get("time_range", "day") not in ("day", "week", "month", "year"):
            return Response(400, {"error": "Invalid value for parameter time_range"})
        results = [
            {"url": link, "title": title, "content": text, "publishedDate": None, "score": 1.0}
            for link, title, text in self.results
        ]
        others = dict.fromkeys(("answers", "corrections", "infoboxes", "suggestions"), ())
        reply = {"query": asked["q"], "results": results, "unresponsive_engines": self.failed}
        return Response(200, reply | others)


class Brave(Searxng):
    """`refusals` are the codes with which it answers the next requests."""

    def __init__(self):
        super().__init__()
        self.refusals = []

    @property
    def config(self):
        return {"kind": "brave", "url": self.url}

    def respond(self, request):
        asked = self.asked
        if urlsplit(request.path).path != "/res/v1/web/search":
            return _error(404, "NOT_FOUND")
        if request.headers["X-Subscription-Token"] != BRAVE_KEY:
            return _error(422, "SUBSCRIPTION_TOKEN_INVALID")
        if int(asked["count"]) > 20 or asked.get("freshness", "pd") not in ("pd", "pw", "pm", "py"):
            return _error(422, "VALIDATION")
        if self.refusals:
            return _error(429, self.refusals.pop(0))
        mark = "{}" if asked.get("text_decorations") == "false" else "<strong>{}</strong>"
        results = [
            {"url": link, "title": title, "description": mark.format(text.replace("'", "&#x27;"))}
            for link, title, text in self.results
        ]
        web = {"web": {"type": "search", "results": results}} if results else {}
        return Response(200, {"type": "search", "query": {"original": asked["q"]}} | web)


def _error(status, code):
    error = {"status": status, "code": code, "detail": "It was refused.", "meta": {}}
    return Response(status, {"type": "ErrorResponse", "error": error})
