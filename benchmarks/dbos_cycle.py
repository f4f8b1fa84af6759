"""The peer in `cycle.py`: a review-gated DBOS workflow of three steps and one `recv`."""

import sys
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS


@DBOS.step()
def create(title):
    return {"title": title, "status": "todo"}


@DBOS.step()
def claim(task):
    return task | {"status": "in_progress"}


@DBOS.step()
def submit(task):
    return task | {"status": "in_review", "comment": "Completed with no issues."}


@DBOS.workflow()
def reviewed_task(title):
    task = submit(claim(create(title)))
    decision = DBOS.recv("review", timeout_seconds=120)
    return task | {"status": "done" if decision == "accept" else "in_progress"}


def cycle(number):
    handle = DBOS.start_workflow(reviewed_task, f"Task {number}")
    DBOS.send(handle.workflow_id, "accept", "review")
    assert handle.get_result()["status"] == "done"


def main(url, cycles, clients):
    DBOS(config={"name": "peer", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(cycle, range(10 * clients)))
        print("ready", flush=True)
        for _ in sys.stdin:
            list(pool.map(cycle, range(cycles)))
            print("done", flush=True)
    DBOS.destroy()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
