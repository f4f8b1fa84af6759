"""A short run of the harness. `python -m benchmarks.faults` makes a long one."""

import copy
import sys
from dataclasses import replace

import pytest

from tests.faults import checker, harness
from tests.faults.checker import acknowledged
from tests.faults.crew import FATES
from tests.faults.faults import KINDS

# Slow runs crowd the caps.
MIXED = dict.fromkeys(FATES, 1) | {"slow": 6}


@pytest.mark.timeout(900)
async def test_nothing_is_lost_through_every_kind_of_fault(tmp_path):
    outcome = await harness.run(
        tmp_path, tasks=72, faults=len(KINDS), seed=1, at_once=24, fates=MIXED
    )
    assert checker.breaches(outcome) == {}
    assert outcome.faults.keys() >= {*KINDS, "dropped", "delayed"}
    assert {service for service, _ in outcome.said_in_chat} == {"slack", "teams"}
    assert "lease_ended" in {write.answer.get("code") for write in outcome.writes}

    for check, spoil in SPOILERS:
        spoiled = copy.deepcopy(outcome)
        spoil(spoiled)
        assert check.__name__ in checker.breaches(spoiled), spoil.__name__


@pytest.mark.timeout(600)
async def test_the_checker_fails_when_the_lease_check_is_removed(tmp_path):
    careless = [sys.executable, "-m", "tests.faults.careless_hub"]
    outcome = await harness.run(
        tmp_path, tasks=3, faults=0, seed=1, fates={"overslept": 1}, program=careless
    )
    assert "took a write under lease" in checker.breaches(outcome)["one_live_lease"][0]


def _done(outcome):
    return next(task for task in outcome.tasks.values() if task["status"] == "done")


def _thread(outcome):
    return next(iter(outcome.threads.values()))[0]


def lose_a_submission(outcome):
    outcome.tasks[acknowledged(outcome, "submit")[0].answer["task_id"]]["submissions"].clear()


def lose_the_comments(outcome):
    _, task_id = next(iter(outcome.threads))
    outcome.tasks[task_id]["comments"].clear()


def make_a_task_twice(outcome):
    outcome.tasks["twin"] = _done(outcome) | {"id": "twin"}


def skip_the_reviews(outcome):
    outcome.writes = [write for write in outcome.writes if write.verb != "review"]


def hold_every_lease_to_the_end(outcome):
    end = outcome.writes[-1].answered + 1
    outcome.writes += [replace(write, sent=end) for write in acknowledged(outcome, "submit")]


def repeat_the_posts(outcome):
    _thread(outcome).extend(_thread(outcome))


def reverse_the_posts(outcome):
    _thread(outcome).reverse()


def lose_a_reply(outcome):
    next(iter(outcome.said_in_chat.values())).append("One more.")


def apply_twice(outcome):
    outcome.jira_comments *= 2


def leave_a_task_in_the_queue(outcome):
    _done(outcome).update(status="todo", execution={"code": "in_queue"})


def give_a_false_reason(outcome):
    _done(outcome).update(status="todo", execution={"code": "failed"})


SPOILERS = [
    (checker.no_write_lost, lose_a_submission),
    (checker.no_write_lost, lose_the_comments),
    (checker.no_write_lost, make_a_task_twice),
    (checker.no_done_without_review, skip_the_reviews),
    (checker.no_cap_exceeded, hold_every_lease_to_the_end),
    (checker.chat_once_and_in_order, repeat_the_posts),
    (checker.chat_once_and_in_order, reverse_the_posts),
    (checker.chat_once_and_in_order, lose_a_reply),
    (checker.proposals_applied_once, apply_twice),
    (checker.no_task_stuck, leave_a_task_in_the_queue),
    (checker.no_task_stuck, give_a_false_reason),
]
