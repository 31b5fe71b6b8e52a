from tests.support.model import failure


async def problems(world):
    return " | ".join(f"{p['message']} {p['fix']}" for p in (await world.get("doctor"))["problems"])


async def test_the_doctor_finds_each_problem_and_forgets_it_once_fixed(world, model):
    await world.create(script=world.source("{'wakeAgent': False}"))
    assert await problems(world) == ""
    await world.run()
    assert "Python's False" in await problems(world)
    world.source("news")
    model.queue(failure(401))
    await world.run()
    assert "401" in await problems(world)
    assert "holds 1 finding" in await problems(world)
    model.queue("Disk is full.\n[SILENT]")
    await world.run()
    assert "Disk is full." in await problems(world)
    await world.edit(silence="exact")
    assert await problems(world) == ""
    (world.home.scripts / "source.sh").unlink()
    world.home.config.write_text("nonsense = 1")
    assert "no script" in await problems(world)
    assert "nonsense" in await problems(world)


async def test_the_doctor_points_a_noisy_monitor_to_the_noise_finder(world):
    await world.create(monitor_script=world.script("s.sh", "echo $WAKEGATE_RUN_ID"))
    for _ in range(5):
        await world.next()
    assert "wakegate cron noise job" in await problems(world)
    await world.edit(monitor_ignore=["[0-9a-f]{8,}"])
    assert await problems(world) == ""


async def test_a_panel_that_could_not_listen_is_a_problem(world):
    await world.configure(gateway={"listen": "127.0.0.1:1"})
    assert "hooks are off" in await problems(world)
    assert "hooks are off" in (await world.get("/api/gateway/status"))["warnings"][0]


async def test_a_missing_key_blocks_before_any_request(world, model):
    await world.configure(providers={"main": {"api_key_env": "ABSENT_KEY"}})
    await world.create()
    assert "ABSENT_KEY" in await problems(world)
    assert ((await world.run())["reason"], model.requests) == ("blocked_config", [])


async def test_a_warning_is_a_note_by_its_code_and_not_by_its_words(world, model):
    await world.create(tools=["shell"], env=["shell"])
    found = await world.get("doctor")
    assert any("shell tool" in each["message"] for each in found["notes"])
    assert any("shell is not set" in each["message"] for each in found["problems"])


async def test_a_runs_warnings_are_found_again_by_their_codes(world, model):
    world.script("gate.sh", """echo '{"wakeAgent": "no"}'""")
    await world.create(script="gate.sh", silence="loose")
    model.queue("[SILENT]\nThe disk is full.")
    assert len((await world.run())["warnings"]) == 2
    told = str((await world.get("doctor"))["problems"])
    assert "not a boolean" in told and "swallowed other text" in told
