"""A file of promised names, with a line for each place: `flags of cron run: --force, --json`."""

ADD = "python -m tests.compat add"


def read(path):
    """A set of (place, name) pairs."""
    lines = path.read_text().splitlines() if path.exists() else []
    places = (line.partition(": ") for line in lines if line and not line.startswith("#"))
    return {(place, name) for place, _, names in places for name in names.split(", ")}


def add(path, found):
    """Writes what the file has and what was found, so it cannot remove. Gives the new pairs."""
    known, places = read(path), {}
    for place, name in sorted(known | found):
        places.setdefault(place, []).append(name)
    lines = [f"{place}: {', '.join(names)}\n" for place, names in places.items()]
    path.write_text(f"# Never remove a name. `{ADD}` adds new ones.\n" + "".join(lines))
    return found - known


def listed(pairs):
    return "".join(f"\n  {place}: {name}" for place, name in sorted(pairs))


def differences(path, found):
    """What is wrong, in words; empty if the file and the product agree."""
    known, problems = read(path), []
    if gone := known - found:
        problems.append(f"Promised in {path.name}, but removed or changed:{listed(gone)}")
    if new := found - known:
        problems.append(f"Not in {path.name} yet. To promise them, run `{ADD}`:{listed(new)}")
    return "\n".join(problems)
