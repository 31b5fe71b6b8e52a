"""A site whose marks are behind a login."""

from urllib.parse import parse_qs

from tests.support.http import LoopbackServer, Response

HTML = {"Content-Type": "text/html"}
PASSWORD = "correct horse"
FORM = """<form method=post action=/login><input id=user name=user>
<input id=password name=password type=password><input id=stay type=checkbox>
<button>Sign in</button></form>"""


class School(LoopbackServer):
    """`tries` has each password that was sent. `refusal` is the answer to a wrong one."""

    def __init__(self):
        super().__init__()
        self.marks, self.tries, self.session = ["Maths: B"], [], None
        self.refusal = Response(200, f"<p>Wrong password</p>{FORM}", HTML)
        self.signed_out = Response(302, headers={"Location": "/login"})

    def respond(self, request):
        if request.method == "POST":
            self.tries += parse_qs(request.body.decode())["password"]
            if self.tries[-1] != PASSWORD:
                return self.refusal
            self.session = f"id=a-session-numbered-{len(self.tries)}"
            return Response(303, headers={"Location": "/home", "Set-Cookie": self.session})
        if request.path == "/login":
            return Response(200, FORM, HTML)
        if not self.session or request.headers["Cookie"] != self.session:
            return self.signed_out
        if request.path == "/home":
            return Response(200, "<h1>Welcome</h1><a href=/marks>Marks</a>", HTML)
        rows = "".join(f"<li>{mark}</li>" for mark in self.marks)
        return Response(200, f"<ul id=marks>{rows}</ul><p>{self.session}</p>", HTML)
