"""Sends statements over Bolt with Neo4j's driver: ask.py URL.

Each line of the input is [token, database, statement]. Each line of the output is the
rows, or the error as text. A statement that starts with `!` is instead a shell command.
"""

import json
import subprocess
import sys
from functools import cache

from neo4j import GraphDatabase


@cache
def session(token, database):
    driver = GraphDatabase.driver(sys.argv[1], auth=("any", token))
    return driver, driver.session(database=database)


@cache
def transaction(token, database):
    return session(token, database)[1].begin_transaction()


def answer(token, database, statement):
    if statement.startswith("!"):
        return subprocess.check_output(statement[1:], shell=True, text=True)
    if statement == "COMMIT":
        return transaction(token, database).commit()
    if statement.startswith("BEGIN "):
        return transaction(token, database).run(statement[6:]).data()
    return session(token, database)[1].run(statement).data()


for line in sys.stdin:
    try:
        print(json.dumps(answer(*json.loads(line))))
    except Exception as error:  # noqa: BLE001
        print(json.dumps(f"error: {error}"))
