async def test_status_measures_output_files_once_a_minute(world):
    async def output():
        return (await world.get("/api/gateway/status"))["disk"]["output"]

    await world.create("job", "manual", "", script=world.source("x" * 50_000), no_agent=True)
    assert await output() == 0
    await world.run()
    assert await output() == 0
    await world.tick(60)
    assert await output() >= 50_000
