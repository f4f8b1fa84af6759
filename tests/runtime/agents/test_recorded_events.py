"""Streams recorded from the real programs."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from hub.runtime.agents import lines
from hub.runtime.agents.claude_events import ClaudeTurn
from hub.runtime.agents.codex_events import CodexTurn
from hub.runtime.agents.outages import outage_in
from hub.runtime.agents.turn import Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.errors import Outage, RunFailed
from hub.runtime.sandbox.boundary import Boundary

# What each comes to: its answer, an outage's cause or words of its failure; and its tokens.
RECORDINGS = {
    "claude-success": ("Done.", 5000),
    "claude-recipe": ("Done.", 8750),
    "claude-resume": ("Done.", 6250),
    "claude-denied": ("Done.", 6250),
    "claude-401": ("login_expired", 0),
    "claude-429": ("usage_limit", 0),
    "claude-budget": ("Reached maximum budget", 2500),
    "claude-max-turns": ("maximum number of turns", 2500),
    "claude-mcp-bad-token": ("could not reach the hub's tools", 1250),
    "claude-resume-unknown": ("No conversation found", 0),
    "claude-session-id-reused": ("already in use", 0),
    "claude-sigint": ("Claude Code failed", 1250),
    "claude-sigint-waiting": ("Claude Code failed", 1250),
    "claude-sigterm": ("code 143 and no result", 1201),
    "claude-sigkill-group": ("code -9 and no result", 1201),
    "codex-success": ("Done.", 4200),
    "codex-success-default-model": ("Done.", 2100),
    "codex-recipe": ("Done.", 4200),
    "codex-resume": ("Done.", 5250),
    "codex-denied": ("Done.", 5250),
    "codex-401": ("login_expired", 0),
    "codex-429": ("usage_limit", 0),
    "codex-fail-midway": ("usage_limit", 0),
    "codex-mcp-bad-token": ("MCP servers failed to initialize", 0),
    "codex-resume-unknown": ("no rollout found", 0),
    "codex-provider-down": ("no result", 0),
    "codex-sigint": ("code 1 and no result", 0),
    "codex-sigterm": ("code 1 and no result", 0),
    "codex-sigkill-group": ("code -9 and no result", 0),
}


@pytest.fixture
def replay(corpus, tmp_path):
    folder = corpus / "corpus" / "agent-streams"
    index = {each["name"]: each for each in map(json.loads, (folder / "index.jsonl").open())}

    def play(name, counted=None, *, watcher=None, resumes=None, before=b""):
        start = (counted or Usage(), watcher or Watcher())
        turn = ClaudeTurn(*start) if "claude" in name else CodexTurn(*start, tmp_path, resumes)
        stream = before + (folder / f"{name}.jsonl").read_bytes()
        turn.phases = []
        for at in range(0, len(stream), 97):
            turn.stdout(stream[at : at + 97])
            turn.phases.append(turn.progress[0])
        turn.stderr(index[name]["stderr"].encode())
        turn.exit_code = index[name]["rc"]
        turn.finish()
        return turn

    return play


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_outcome_is_read_from_the_events(replay, name):
    turn, (expected, tokens) = replay(name), RECORDINGS[name]
    try:
        outcome = turn.result("Claude Code")
    except Outage as outage:
        outcome = outage.cause
    except RunFailed as failure:
        outcome = f"Failed: {failure}"
    assert outcome == expected or (outcome.startswith("Failed") and expected in outcome)
    assert turn.used.tokens == tokens


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_a_resume_is_charged_only_for_its_own_call(replay, program):
    first = replay(f"{program}-success")
    second = replay(f"{program}-resume", first.total)
    assert second.used.tokens * 4 == first.used.tokens


def test_an_estimate_is_made_good_or_kept_by_the_next_resume(replay):
    short = Usage(cost=Decimal("0.019"), tokens=4900)
    assert replay("claude-resume", short).used.cost == Decimal("0.0062")
    with_killed_calls = Usage(cost=Decimal("0.024"), tokens=6200)
    assert replay("claude-resume", with_killed_calls).used.cost == Decimal("0.00504")


@pytest.mark.parametrize("name", ["claude-recipe", "codex-recipe"])
def test_events_become_phases_and_a_transcript(replay, name):
    said = []
    turn = replay(name, watcher=Watcher(transcribe=said.append))
    assert {"planning", "editing", "working"} <= set(turn.phases)
    assert said[-1] == "Done." and any("half way" in each for each in said)


@pytest.mark.parametrize("name", ["claude-429", "codex-provider-down"])
def test_retries_are_not_progress(replay, name):
    turn = replay(name, watcher=Watcher(mark_active=lambda: pytest.fail("counted as progress")))
    assert not turn.heard


def test_refusals_name_their_setting(replay):
    command, write, _ = replay("claude-denied").denials
    assert """allowed_commands = ["python3 -c"]""" in command
    assert 'writable = ["/run-dir"]' in write
    assert any("patch rejected" in each for each in replay("codex-denied").denials)


def test_codex_is_ended_when_it_opens_another_conversation(replay):
    turn = replay("codex-resume-not-uuid", resumes="not-a-uuid")
    assert turn.abandoned and turn.failed and not turn.heard


def test_a_usage_limit_has_its_reset_time(replay):
    info = {"status": "rejected", "resetsAt": 1_900_000_000, "rateLimitType": "five_hour"}
    event = json.dumps({"type": "rate_limit_event", "rate_limit_info": info}) + "\n"
    turn = replay("claude-429", before=event.encode())
    assert turn.outage.resets_at == datetime.fromtimestamp(1_900_000_000, UTC)


def test_a_refusal_that_codex_printed_no_event_for_is_found_in_its_saved_conversation(tmp_path):
    turn = CodexTurn(Usage(), Watcher(), tmp_path, "thread")
    nothing = dict.fromkeys(("readable", "shared", "hidden", "writable", "protected", "hosts"), ())
    turn.sandbox = Boundary(
        root=tmp_path, read_only=False, private=tmp_path, environment={}, **nothing
    )
    now = f"{datetime.now(UTC):%FT%T.%f}"[:-3] + "Z"
    (day := tmp_path / "sessions/2027/01/02").mkdir(parents=True)
    with (day / "rollout-thread.jsonl").open("w") as saved:
        for call, at, name in (
            ("earlier", "2020-01-01T00:00:00.000Z", "exec_command"),
            ("quoted", now, "read_source"),
            ("refused", now, "exec_command"),
        ):
            output = f"cat: /usr/{call}: No such file or directory"
            for payload in (
                {"type": "function_call", "name": name, "call_id": call},
                {"type": "function_call_output", "call_id": call, "output": output},
            ):
                print(json.dumps({"timestamp": at, "payload": payload}), file=saved)
    turn.read({"type": "thread.started", "thread_id": "thread"})
    turn.finish()
    [denial] = turn.denials
    assert 'readable = ["/usr/refused"]' in denial


def test_a_line_past_the_limit_is_dropped_and_the_next_is_read(replay, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 5_000)
    assert replay("claude-success", before=b"x" * 9_000 + b"\n").answer == "Done."


@pytest.mark.parametrize(
    ("message", "status", "cause"),
    [
        ("You’ve hit your usage limit. Try again at 3:45 PM.", None, "usage_limit"),
        ("To use Codex with your ChatGPT plan, upgrade to Plus", None, "usage_limit"),
        ("Credit balance is too low", 400, "usage_limit"),
        ("Not logged in · Please run /login", None, "login_expired"),
        ("Your access token could not be refreshed.", None, "login_expired"),
        ("API Error: 529 Overloaded", None, "provider_outage"),
        ("stream disconnected before completion", None, "provider_outage"),
        ("Prompt is too long", 400, None),
        ("unexpected status 404 Not Found: no model, url: https://connect.example", None, None),
    ],
)
def test_an_outage_is_told_from_the_tasks_own_fault(message, status, cause):
    assert getattr(outage_in(message, status), "cause", None) == cause
