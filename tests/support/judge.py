"""A stand-in judge for --if, as an answer of `ModelServer`."""

import json
import re

_PIECE = re.compile(r"^Piece (\S+), [^\n]*:\n(`{3,})\n(.*?)\n\2$", re.M | re.S)


def is_screening(request):
    return "response_format" in request.json


def pieces_in(request):
    """Each piece's text, by its id."""
    user = request.json["messages"][-1]["content"]
    user = user if isinstance(user, str) else user[0]["text"]
    return {name: text for name, _, text in _PIECE.findall(user)}


def judging(word, otherwise="Noted."):
    """Passes the pieces that have the word. Any other request gets `otherwise`."""

    def answer(request):
        if not is_screening(request):
            return otherwise
        verdicts = [
            {
                "id": name,
                "reason": f"{'has' if word in text else 'lacks'} it",
                "passes": word in text,
            }
            for name, text in pieces_in(request).items()
        ]
        return json.dumps({"verdicts": verdicts})

    return answer
