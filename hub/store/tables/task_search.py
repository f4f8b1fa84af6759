"""The full-text index of tasks and comments. Triggers keep it, in the writer's own statement."""

from sqlalchemy import BigInteger, Integer

from hub.store.schema import Base, Mapped, after_create, mapped_column
from hub.store.tables.tasks import Comment, Task


class TaskText(Base):
    """A task's own text, or one comment. Ids rise with each text that is written or edited."""

    __tablename__ = "task_texts"

    # On SQLite this is the rowid that the full-text index points to.
    id: Mapped[int] = mapped_column(
        primary_key=True, type_=BigInteger().with_variant(Integer, "sqlite")
    )
    # The task's id again, or the comment's.
    source_id: Mapped[str] = mapped_column(unique=True)
    task_id: Mapped[str]


# The triggers are on other tables, which must exist first.
for _indexed in (Task, Comment):
    TaskText.metadata.tables["task_texts"].add_is_dependent_on(
        TaskText.metadata.tables[_indexed.__tablename__]
    )

after_create(
    TaskText,
    "sqlite",
    "CREATE VIRTUAL TABLE task_search USING "
    "fts5(title, body, content='', columnsize=0, tokenize='ascii')",
)
after_create(
    TaskText,
    "postgresql",
    "ALTER TABLE task_texts ADD COLUMN search tsvector NOT NULL",
    "CREATE INDEX task_search ON task_texts USING gin (search)",
    # That index keeps no weights, so it would fetch each comment to see that it is no title.
    "CREATE INDEX task_title_search ON task_texts USING gin (ts_filter(search, '{a}')) "
    "WHERE source_id = task_id",
    "CREATE INDEX task_titles ON task_texts (id) WHERE source_id = task_id",
    # PostgreSQL's parser would take a path or an address for one word.
    "CREATE FUNCTION task_search_vector(words text, plain text) RETURNS tsvector "
    "LANGUAGE sql IMMUTABLE AS $$ SELECT to_tsvector('simple', "
    "coalesce(words, regexp_replace(plain, '[^A-Za-z0-9]+', ' ', 'g'))) $$",
)


def _keep_indexed(
    table: str, task_id: str, columns: str, title: str, body: str, vector: str
) -> None:
    """`title` and `body` are SQLite's expressions over `{row}`, and `vector` is PostgreSQL's."""
    texts = f"{title}, {body}"
    add = (
        f"INSERT INTO task_texts (source_id, task_id) VALUES (new.id, new.{task_id}); "
        "INSERT INTO task_search (rowid, title, body) "
        f"VALUES (last_insert_rowid(), {texts.format(row='new')});"
    )
    drop = (
        "INSERT INTO task_search (task_search, rowid, title, body) "
        f"SELECT 'delete', id, {texts.format(row='old')} FROM task_texts WHERE source_id = old.id; "
        "DELETE FROM task_texts WHERE source_id = old.id;"
    )
    trigger = f"CREATE TRIGGER {table}_search"
    after_create(
        TaskText,
        "sqlite",
        f"{trigger}_add AFTER INSERT ON {table} BEGIN {add} END",
        f"{trigger}_change AFTER UPDATE OF {columns} ON {table} BEGIN {drop} {add} END",
        f"{trigger}_drop AFTER DELETE ON {table} BEGIN {drop} END",
    )
    after_create(
        TaskText,
        "postgresql",
        f"CREATE FUNCTION index_{table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "IF TG_OP != 'INSERT' THEN DELETE FROM task_texts WHERE source_id = old.id; END IF; "
        "IF TG_OP != 'DELETE' THEN INSERT INTO task_texts (source_id, task_id, search) "
        f"VALUES (new.id, new.{task_id}, {vector}); END IF; RETURN NULL; END $$",
        f"{trigger} AFTER INSERT OR UPDATE OF {columns} OR DELETE ON {table} "
        f"FOR EACH ROW EXECUTE FUNCTION index_{table}()",
    )


_keep_indexed(
    "tasks",
    "id",
    "title, title_words, description, description_words",
    "{row}.key || ' ' || coalesce({row}.title_words, {row}.title)",
    "coalesce({row}.description_words, {row}.description)",
    "setweight(task_search_vector(NULL, new.key) "
    "|| task_search_vector(new.title_words, new.title), 'A') "
    "|| task_search_vector(new.description_words, new.description)",
)
_keep_indexed(
    "comments",
    "task_id",
    "body, body_words",
    "''",
    "coalesce({row}.body_words, {row}.body)",
    "task_search_vector(new.body_words, new.body)",
)
