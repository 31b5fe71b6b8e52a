"""The tables of inputs and right answers in tests/cases. They are model-labelled."""

import json
from pathlib import Path


def cases(name):
    text = (Path(__file__).parents[1] / "cases" / f"{name}.jsonl").read_text()
    return [json.loads(line) for line in text.splitlines()]
