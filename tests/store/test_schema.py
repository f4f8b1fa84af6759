import subprocess
import sys

from sqlalchemy import func, select

from hub.store.statements import sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.tasks import Task
from tests.conftest import sqlite_only


@sqlite_only
async def test_a_selected_table_is_a_record_wherever_it_stands(org, hub):
    mixed = sql(
        select(Agent.id, Runtime, func.upper(Agent.handle), Task, Runtime.id)
        .join_from(Agent, Runtime)
        .outerjoin(Task, Task.runtime_id == Runtime.id)
    )
    agent_id, runtime, handle, task, runtime_id = await hub.store.read(lambda db: db.one(mixed))
    assert (agent_id, handle, task) == (org.agent["id"], org.agent["handle"].upper(), None)
    assert (runtime.id, runtime.agent_id) == (runtime_id, agent_id)


def test_a_hub_does_not_import_the_orm():
    code = "import sys, hub.app; sys.exit('sqlalchemy.orm' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
