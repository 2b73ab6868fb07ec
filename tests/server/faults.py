from sqlalchemy import event


def fill_disk(database):
    """Let an SQLite file grow no further."""
    event.listen(database.engine, "connect", lambda opened, _: opened.execute("PRAGMA max_page_count = 1"))
