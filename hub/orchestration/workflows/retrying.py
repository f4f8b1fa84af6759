"""Where a run failed, kept so that a person can have it go on from there and repeat nothing."""

from typing import Any

from hub.orchestration.workflows.plans import steps_in
from hub.orchestration.workflows.running import Run
from hub.orchestration.workflows.scope import index_in


def note_failure(run: Run) -> None:
    """Call once the failed step is closed. In a loop, only the rest of that item is left to do."""
    frames = [dict(frame) for frame in run.frames]
    frames[-1]["at"] -= 1
    loops = [depth for depth, frame in enumerate(frames) if "items" in frame]
    outputs = {}
    if loops:
        inside = steps_in(run.plan.blocks[frames[loops[0]]["block"]])
        outputs = {step.id: run.outputs.get(step.id) for step in inside}
        for frame in frames[: loops[-1]]:
            frame["at"] = len(run.plan.blocks[frame["block"]])
        for frame in (frames[depth] for depth in loops):
            frame.update(items=[frame["items"][frame["index"]]], index=0, left_out=index_in(frame))
    run.progress.setdefault("failed_at", []).append({"frames": frames, "outputs": outputs})


def progress_for_a_retry(run: Run) -> dict[str, Any]:
    """At the end of its steps, with each place where it failed still to take up."""
    return {
        "frames": [{"block": "", "at": len(run.plan.file.steps)}],
        "outputs": run.outputs,
        "output": run.progress["output"],
        "again": run.progress["failed_at"],
    }


def take_up_next(run: Run) -> bool:
    if not run.progress.get("again"):
        return False
    place = run.progress["again"].pop(0)
    run.progress["frames"] = place["frames"]
    run.outputs.update(place["outputs"])
    if loops := [frame for frame in run.frames if "items" in frame]:
        counts = run.outputs[loops[-1]["block"].partition(".")[0]]
        counts["failed"] = max(counts["failed"] - 1, 0)
    return True
