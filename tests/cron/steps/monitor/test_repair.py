"""A watch through a redesign: what its owner is told, and that no news is lost on the way."""

import json

import pytest

from tests.support.world import Refused, status

FLATS = {"Ash Street": 900, "Elm Road": 850, "Oak Lane": 1200}
OPTIONS = {"monitor_css": "li.flat", "monitor_field": ["name=h3", "price=.price"]}
MENDED = {"monitor_css": "#flats > div", "monitor_field": ["name=.street", "price=.rent"]}


def old(flats=FLATS):
    rows = (f"<li class=flat><h3>{n}</h3><b class=price>{p}</b></li>" for n, p in flats.items())
    return f"<title>Flats</title><ul>{''.join(rows)}</ul>"


def new(flats=FLATS):
    rows = (f"<div><i class=rent>{p}</i> <p class=street>{n}</p></div>" for n, p in flats.items())
    return f"<title>Flats</title><section id=flats>{''.join(rows)}</section>"


async def watching(world, **more):
    fields = OPTIONS | {"monitor_items": True, "monitor_id": ["name"]} | more
    await world.create(monitor_script=world.source(old()), **fields)
    await world.next()


async def sees(world, body):
    world.source(body)
    return await world.next()


async def test_it_mends_itself_tells_once_and_reports_only_what_is_new(world, hook):
    await watching(world)
    run = await sees(world, new(FLATS | {"Yew Way": 640}))
    assert "Yew Way" in run["message"] and "Ash" not in run["message"]
    assert status(await world.next()) == "no_change"
    [told] = [event["message"] for event in hook.events if event["kind"] != "report"]
    assert "li.flat → #flats > div" in told and "price: .price → .rent" in told
    assert "cron repair job --undo" in told and "job file" not in told
    job = await world.job()
    assert {name: job[name] for name in MENDED} == MENDED and not job["needs_attention"]


async def test_a_job_from_a_file_gets_a_reminder(world, hook):
    text = f"""[jobs.job]\nschedule = "every 5m"\nprompt = "Go."\nmonitor_items = true
    monitor_script = "{world.source(old())}"\nmonitor_css = "li.flat" """
    await world.post("apply", toml=text)
    await world.next()
    await sees(world, new())
    assert "A job file made this job" in hook.events[-1]["message"]


async def test_an_error_page_is_an_incident_that_the_repair_ends(world, hook):
    await watching(world)
    assert (await sees(world, "<h1>Back soon</h1>"))["outcome"] == "failed"
    assert (await world.job())["repair_status"] is None
    assert status(await sees(world, new())) == "no_change"
    assert [event["kind"] for event in hook.events] == ["alert", "recovery"]
    assert "mended itself" in hook.events[1]["message"]


@pytest.mark.parametrize("mode", ["ask", "off"])
async def test_what_came_and_went_while_it_was_broken_is_told(world, hook, mode):
    await watching(world, repair=mode, monitor_on=["added"])
    for body in (new(), new(FLATS | {"Yew Way": 640}), "<h1>Back soon</h1>", new()):
        assert (await sees(world, body))["outcome"] == "failed"
    await world.restart()
    assert ("cron repair job --apply" in hook.events[0]["message"]) == (mode == "ask")
    if mode == "ask":
        await world.post("repair/accept", job_id="job")
    else:
        await world.edit(monitor_css="#flats > p")  # A first try that is wrong loses nothing.
        await world.edit(monitor_css="#homes > div")
        assert (await world.next())["outcome"] == "failed"
        await world.edit(**MENDED)
    message = (await world.next())["message"]
    assert "Yew Way" in message and "Ash" not in message
    assert status(await world.next()) == "no_change" and not (await world.job())["needs_attention"]


async def test_a_match_that_came_and_went_while_its_field_was_lost_is_told(world):
    await watching(world, repair="off", when="price < 700", monitor_on=["added"])
    for flats in (FLATS, FLATS | {"Yew Way": 640}, FLATS | {"Fir Square": 650}):
        assert status(await sees(world, old(flats).replace("price", "rent"))) == "no_change"
    await world.edit(monitor_field=["name=h3", "price=.wrong"])
    await world.next()
    await world.edit(monitor_field=["name=h3", "price=.rent"])
    message = (await world.next())["message"]
    assert (message.count("Now matches: Yew Way"), message.count("Now matches: Fir")) == (1, 1)


async def test_an_undone_repair_is_not_made_again_but_stays_on_offer(world):
    await watching(world)
    await sees(world, new())
    await world.post("repair/undo", job_id="job")
    for flats in (FLATS | {"Yew Way": 640}, FLATS):
        assert (await sees(world, new(flats)))["outcome"] == "failed"
    with pytest.raises(Refused, match="no repair to undo"):
        await world.post("repair/undo", job_id="job")
    with pytest.raises(Refused, match="another repair"):
        await world.post("repair/accept", job_id="job", id="stale")
    await world.post("repair/accept", job_id="job")
    assert "Yew Way" in (await world.next())["message"]


async def test_off_searches_only_when_the_owner_asks(world):
    await watching(world, repair="off")
    await sees(world, new())
    assert (await world.job())["repair_status"] is None
    found = (await world.post("repair/find", job_id="job"))["job"]["repair_status"]
    assert found["state"] == "offered" and found["options"]["monitor_css"] == "#flats > div"


async def test_tuning_proposes_the_repair(world):
    await watching(world, repair="off", monitor_on=["added"])
    for flats in (FLATS | {"Yew Way": 640}, FLATS):
        await sees(world, new(flats))
    tuned = await world.post("tune", job_id="job", apply=True)
    assert tuned["fields"] == MENDED and "li.flat → #flats > div" in tuned["warnings"][0]
    assert "Yew Way" in (await world.next())["message"]


async def test_a_test_run_shows_the_repair_and_saves_nothing(world):
    await watching(world)
    world.source(new())
    assert "li.flat → #flats > div" in json.dumps(
        await world.post("test", job_id="job"), ensure_ascii=False
    )
    assert (await world.job())["monitor_css"] == "li.flat"


async def test_json_in_a_new_envelope_is_no_news(world, hook):
    rows = [{"name": name, "price": price} for name, price in FLATS.items()]
    fields = {"monitor_json": "@", "monitor_items": True, "when": "price < 700"}
    await world.create(monitor_script=world.source(json.dumps(rows)), **fields)
    await world.next()
    moved = [{"street": row["name"], "rent": row["price"]} for row in rows]
    assert status(await sees(world, json.dumps({"v": 2, "data": moved}))) == "no_change"
    moved[0]["rent"] = 650
    assert "Ash Street" in (await sees(world, json.dumps({"v": 2, "data": moved})))["message"]


@pytest.mark.parametrize("when", [None, "number < 45"])
async def test_a_figure_is_compared_across_its_redesign(world, when):
    source = world.source("<p>Price <b id=price>49 €</b></p>")
    await world.create(monitor_script=source, monitor_css="#price", when=when, first_run="record")
    await world.next()
    assert status(await sees(world, "<dl><dt>Price<dd class=now>49 €</dl>")) == "no_change"
    message = (await sees(world, "<p><i>Price</i><u class=sum>44 €</u></p>"))["message"]
    assert "44 €" in message and (when or "-49 €" in message)


async def test_a_document_that_is_only_restyled_is_no_news(world):
    clauses = [f"Clause {n} binds party {n * 7}." for n in range(9)]
    source = world.source(f"<div id=terms><p>{'<p>'.join(clauses)}</div>")
    await world.create(monitor_script=source, monitor_css="#terms", first_run="record")
    await world.next()
    body = f"<nav>Menu</nav><article>{' '.join(clauses)}</article>"
    assert status(await sees(world, body)) == "no_change"
    assert "99" in (await sees(world, body.replace("party 7.", "party 99.")))["message"]


def beyond_code(flats=FLATS):
    """Code does not take a value from a part of a text."""
    return json.dumps({"rows": [{"line": f"{name}|{price}"} for name, price in flats.items()]})


def nested(flats=FLATS):
    return json.dumps({"rows": [[name, price] for name, price in flats.items()]})


async def watching_json(world, **more):
    rows = json.dumps({"flats": [{"name": n, "price": p} for n, p in FLATS.items()]})
    await world.create(
        monitor_script=world.source(rows), monitor_json="flats", monitor_items=True, **more
    )
    await world.next()


async def test_the_model_may_find_it_and_can_set_nothing_else(world, model):
    await watching_json(world)
    path = "rows[*].{name: [0], price: [1]}"
    model.queue(json.dumps({"monitor_json": path, "monitor_command": "id", "deliver": "x"}))
    assert status(await sees(world, nested())) == "no_change"
    job = await world.job()
    assert (job["monitor_json"], job["monitor_command"], job["deliver"]) == (path, None, "local")
    assert "The model found it" in job["repair_status"]["evidence"]


async def test_the_model_is_asked_once_and_a_wrong_answer_is_not_applied(world, model):
    await watching_json(world)
    await sees(world, '{"error": "busy"}')
    assert not model.prompts
    model.queue(json.dumps({"monitor_json": "rows[].{name: line}"}))
    for flats in (FLATS, FLATS | {"Yew Way": 640}):
        assert (await sees(world, beyond_code(flats)))["outcome"] == "failed"
    assert len(model.prompts) == 1 and (await world.job())["monitor_json"] == "flats"


async def test_the_model_is_not_asked_past_the_budget(world, model):
    await watching_json(world, daily_calls=0)
    assert (await sees(world, nested()))["outcome"] == "failed"
    assert not model.prompts


def as_json(box, rows):
    return json.dumps({box: rows})


def as_table(box, rows):
    lines = "".join("<tr><td>" + "<td>".join(map(str, row.values())) for row in rows)
    return f"<title>Flats</title><table id={box}><tr><th>{'<th>'.join(rows[0])}{lines}</table>"


@pytest.mark.parametrize(
    ("write", "options"), [(as_json, {"monitor_json": "a"}), (as_table, {"monitor_css": "#a tr"})]
)
@pytest.mark.parametrize(
    ("name", "more", "before", "after"),
    [
        ("rent", {"floor": 1}, ["open"] * 3, ["taken"] * 3),
        ("rent", {}, [""] * 3, ["", "", "taken"]),
        ("state", {}, [""] * 3, ["", "", "taken"]),
        ("rent", {}, ["1 free", "2 free", "3 free"], ["1 taken", "2 taken", "3 taken"]),
        ("state", {}, ["1", "2", "3"], ["1 room", "2 room", "3 room taken"]),
    ],
)
async def test_a_change_in_the_look_of_a_repair_is_told(
    world, write, options, name, more, before, after
):
    def rows(name, values, more):
        pairs = zip(FLATS, values, strict=True)
        return [{"street": s, "area": f"North {s}", name: value} | more for s, value in pairs]

    source = world.source(write("a", rows("state", before, {})))
    await world.create(monitor_script=source, monitor_items=True, **options)
    await world.next()
    run = await sees(world, write("b", rows(name, after, more)))
    assert (await world.job())["repair_status"]["state"] == "applied"
    assert "taken" in run["message"]


async def test_a_csv_keeps_its_names_when_its_columns_are_renamed(world, hook):
    def table(head, flats=FLATS):
        return "\n".join((head, *(f"{name},{price}" for name, price in flats.items())))

    options = {"monitor_csv": True, "monitor_id": ["name"], "when": "price < 700"}
    await world.create(monitor_script=world.source(table("name,price")), **options)
    await world.next()
    run = await sees(world, table("Street,Rent", FLATS | {"Elm Road": 650}))
    assert "Elm Road" in run["message"] and "Ash" not in run["message"]
    [told] = [event["message"] for event in hook.events if event["kind"] != "report"]
    assert "price: (none) → column:Rent" in told
    assert status(await sees(world, table("name,price", FLATS | {"Elm Road": 650}))) == "no_change"


@pytest.mark.parametrize("box", ["flats", "homes"])
async def test_a_list_that_was_empty_is_offered_its_new_rows(world, hook, box):
    source = world.source("<title>Flats</title><ul id=flats></ul>")
    options = {"monitor_css": "#flats > li", "monitor_items": True, "monitor_require": ""}
    await world.create(monitor_script=source, **options)
    await world.next()
    await sees(world, new().replace("flats", box))
    assert f"#flats > li → #{box} > div" in hook.events[-1]["message"]
    await world.post("repair/accept", job_id="job")
    assert "Elm Road" in (await world.next())["message"]
    assert not (await world.job())["needs_attention"]
