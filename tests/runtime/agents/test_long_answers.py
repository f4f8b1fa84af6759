from tests.orchestrators import CLEAN
from tests.runtime.agents.helpers import submission
from tests.standins.scripted_model import Tool


async def test_a_tools_long_answer_reaches_the_model_whole(org, executor, model, go_live):
    start = await go_live(executor)
    text = " ".join(f"門{number:04}扉蝶番錠" for number in range(8000))
    task = await org.assigned(description=text)
    model.play(Tool("read_task"), CLEAN)
    start()
    await submission(org, task)
    assert model.heard(1).count(text) == model.heard(0).count(text) + 1
