"""The receipt shows each role's cost apart."""

import pytest


async def test_roles_add_up_to_the_total_and_outlive_their_job(world, model):
    await world.create(script=world.script("gate.sh", "echo news"))
    await world.run()
    await world.run()
    world.script("gate.sh", "exit 3")
    model.usage = (50, 5)
    await world.run()
    await world.post("delete", job_id="job")

    costs = await world.get("costs")
    roles = [
        {"role": "wake", "model_calls": 2, "input_tokens": 200, "output_tokens": 20},
        {"role": "explain", "model_calls": 1, "input_tokens": 50, "output_tokens": 5},
    ]
    roles = [role | {"cost_usd": usd} for role, usd in zip(roles, (0.00024, 0.00006), strict=True)]
    assert costs["total"]["roles"] == costs["jobs"][0]["roles"] == roles
    assert (await world.get("month"))["total"]["roles"] == roles
    assert costs["total"]["cost_usd"] == pytest.approx(0.0003)
