"""Holds an `Outcome` to hub's promises. Each check yields a sentence for every breach.

Leases are judged by the clients' clock alone. A lease was certainly live from the arrival of its
claim until the sending of the last write that hub accepted under it.
"""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass

from hub.control_plane.runs.endings import MAX_REOFFERS


@dataclass
class Held:
    id: str
    task_id: str
    runtime: str
    since: float
    until: float = 0


def acknowledged(outcome, verb):
    return [write for write in outcome.writes if write.status < 300 and write.verb == verb]


def held_leases(outcome):
    """By id, which sorts as they were granted."""
    leases = {}
    for claim in acknowledged(outcome, "claim"):
        if lease_id := claim.answer.get("id"):
            held = Held(lease_id, claim.answer["task_id"], claim.client, claim.answered)
            leases.setdefault(lease_id, held)
    for write in outcome.writes:
        if write.status < 300 and write.is_under_lease and (held := leases.get(write.subject)):
            held.until = max(held.until, write.sent)
    return [leases[lease_id] for lease_id in sorted(leases)]


def peaks(outcome):
    """For each cap, the most leases that were certainly live at once."""
    leases = [held for held in held_leases(outcome) if held.until > held.since]
    found = {}
    for name, (_, runtimes) in outcome.caps.items():
        own = [held for held in leases if held.runtime in runtimes]
        steps = sorted([(held.since, 1) for held in own] + [(held.until, -1) for held in own])
        found[name] = max(itertools.accumulate(step for _, step in steps), default=0)
    return found


def no_write_lost(outcome):
    """Nor repeated, since every client repeats what it has no answer to."""
    tasks = outcome.tasks
    filed = Counter(
        (write.answer["id"], write.body["title"]) for write in acknowledged(outcome, "tasks")
    )
    stored = Counter((task["id"], task["title"]) for task in tasks.values())
    yield from (f"The task {title} was lost" for _, title in filed - stored)
    yield from (f"The task {title} was made twice" for _, title in stored - filed)

    claimed = Counter(outcome.claimed)
    for held in held_leases(outcome):
        if claimed[held.id] != 1:
            yield f"Lease {held.id} is in the audit log {claimed[held.id]} times"
    submissions = {one["id"]: one for task in tasks.values() for one in task["submissions"]}
    for lease_id, count in Counter(one["lease_id"] for one in submissions.values()).items():
        if count > 1:
            yield f"Lease {lease_id} has {count} submissions"
    for write in acknowledged(outcome, "submit"):
        kept = submissions.get(write.answer["submission_id"], {})
        if kept.get("lease_id") != write.subject:
            yield f"The submission of lease {write.subject} was lost"
    for write in acknowledged(outcome, "review"):
        kept = submissions.get(write.body["submission_id"], {})
        if kept.get("state") != f"{write.body['decision']}ed":
            yield f"The review of {write.body['submission_id']} was lost"

    said = Counter(
        (write.answer["task_id"], write.body["body"])
        for write in {w.answer["id"]: w for w in acknowledged(outcome, "comments")}.values()
    )
    comments = [one for task in tasks.values() for one in task["comments"]]
    shown, ids = (
        Counter((one["task_id"], one["body"]) for one in comments),
        {c["id"] for c in comments},
    )
    for write in acknowledged(outcome, "comments"):
        comment = (write.answer["task_id"], write.body["body"])
        # A bridge says the same in each run, and may be killed before it hears an answer.
        is_repeated = (
            write.client not in outcome.caps["@bridged"][1] and shown[comment] > said[comment]
        )
        if write.answer["id"] not in ids or is_repeated:
            yield f"The comment {write.body['body']!r} is there {shown[comment]} times"


def one_live_lease(outcome):
    by_task = defaultdict(list)
    for held in held_leases(outcome):
        by_task[held.task_id].append(held)
    for task_id, leases in by_task.items():
        for earlier, later in itertools.combinations(leases, 2):
            if earlier.until > later.since:
                yield (
                    f"Task {task_id} took a write under lease {earlier.id}, "
                    f"sent {earlier.until - later.since:.3f} s after {later.id} was granted"
                )


def no_done_without_review(outcome):
    accepted = {
        (write.subject, write.body["submission_id"])
        for write in acknowledged(outcome, "review")
        if write.body["decision"] == "accept"
    }
    for task in outcome.tasks.values():
        if (task["status"] == "done") != ((task["id"], task["submission_id"]) in accepted):
            yield f"{task['key']} is {task['status']}, which its reviews don't bear out"


def no_cap_exceeded(outcome):
    for name, peak in peaks(outcome).items():
        if peak > outcome.caps[name][0]:
            yield f"{name} held {peak} leases at once, past its cap of {outcome.caps[name][0]}"


def chat_once_and_in_order(outcome):
    remarks = defaultdict(list)
    for write in acknowledged(outcome, "comments"):
        remarks[write.answer["task_id"]] += [write.body["body"]] * (write.client == "owner")
    for (service, task_id), threads in outcome.threads.items():
        task = outcome.tasks[task_id]
        if len(threads) != 1:
            yield f"{task['key']} has {len(threads)} cards in {service}"
            continue
        results = [f"Done in {one['lease_id']}." for one in task["submissions"]]
        elsewhere = [
            one["body"] for one in task["comments"] if one["origin"] not in (None, service)
        ]
        due = remarks[task_id] + results + elsewhere
        written = [one["body"] for one in task["comments"] if one["body"] in due]
        heard = [one["body"] for one in task["comments"] if one["origin"] == service]
        # A reply must not come back to the thread that it was written in.
        posted = [text for post in threads[0] for text in written + heard if text in post]
        if posted != written or len(written) != len(due):
            yield f"{task['key']}'s thread in {service} shows {posted} for {written}"
        if heard != (said := outcome.said_in_chat.get((service, task_id), [])):
            yield f"{task['key']} took in {heard} for {said}"


def proposals_applied_once(outcome):
    stored = {proposal["id"]: proposal for proposal in outcome.proposals}
    decisions = {
        write.subject: write.body["decision"] for write in acknowledged(outcome, "decision")
    }
    proposed = acknowledged(outcome, "proposals")
    if len(stored) != len(proposed):
        yield f"{len(proposed)} proposals were made, and {len(stored)} are stored"
    for write in proposed:
        decision, text = decisions.get(write.answer["id"]), write.body["body"]
        wanted = {"approve": ("applied", 1), "reject": ("rejected", 0), None: ("pending", 0)}
        state = stored.get(write.answer["id"], {}).get("state")
        times = sum(f'"{text}' in comment for comment in outcome.jira_comments)
        if (state, times) != wanted[decision]:
            yield f"{text!r}, decided as {decision}, is {state} and in Jira {times} times"


def no_task_stuck(outcome):
    ended_by = {
        write.subject: verb for verb in ("fail", "ask") for write in acknowledged(outcome, verb)
    }
    for task in outcome.tasks.values():
        if task["status"] == "done" or not task["agent_id"]:
            continue
        leases = sorted(task["leases"], key=lambda lease: lease["id"])
        last_word = ended_by.get(leases[-1]["id"]) if leases else None
        outcomes = [lease["outcome"] for lease in leases]
        is_true = {
            "failed": last_word == "fail",
            "question": last_word == "ask",
            "expired": outcomes[-MAX_REOFFERS - 1 :] == ["expired"] * (MAX_REOFFERS + 1),
            "blocked": any(outcome.tasks[one]["status"] != "done" for one in task["blocked_by"]),
            "awaiting_review": task["title"].startswith("unreviewed")
            and "pending" in [one["state"] for one in task["submissions"]],
        }
        if not is_true.get(task["execution"]["code"]):
            yield f"{task['key']} ({task['title']}) is stuck: {task['execution']}, after {outcomes}"


def no_crash(outcome):
    """An outage is a 503 and a line in the log."""
    if outcome.undecided[500]:
        yield f"hub answered 500 to {outcome.undecided[500]} requests"
    if count := outcome.logs.count("Traceback (most recent call last)"):
        yield f"The hubs logged {count} tracebacks"


CHECKS = (
    no_write_lost,
    one_live_lease,
    no_done_without_review,
    no_cap_exceeded,
    chat_once_and_in_order,
    proposals_applied_once,
    no_task_stuck,
    no_crash,
)


def breaches(outcome):
    """The checks that failed, by name."""
    found = {check.__name__: list(check(outcome)) for check in CHECKS}
    return {name: sentences for name, sentences in found.items() if sentences}
