"""Prints three columns of a CSV log as a feeds file, with the inputs a, b and c."""

import base64
import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path


def read_columns(rows: Iterator[list[str]], names: list[str]) -> list[list[str]]:
    header = next(rows, [])
    for name in names:
        if header.count(name) != 1:
            raise csv.Error(f"expected one column {name}, in the header {header}")
    places = [header.index(name) for name in names]
    columns: list[list[str]] = [[] for _ in names]
    for row in rows:
        if len(row) != len(header):
            raise csv.Error(f"it has {len(row)} fields, and the header {len(header)}")
        for column, place in zip(columns, places, strict=True):
            column.append(row[place])
    return columns


def to_tensor_json(column: list[str]) -> dict[str, object]:
    """In base64, so that each field is hashed as the bytes that the log holds, UTF-8 or not."""
    fields = (base64.b64encode(field.encode(errors="surrogateescape")) for field in column)
    return {"dtype": "string", "data": [{"base64": field.decode()} for field in fields]}


def main(path: str, *names: str) -> None:
    csv.field_size_limit(sys.maxsize)
    with Path(path).open(newline="", encoding="utf-8-sig", errors="surrogateescape") as log:
        reader = csv.reader(log, strict=True)
        try:
            columns = read_columns(filter(None, reader), list(names))
        except csv.Error as error:
            sys.exit(f"{path}: line {reader.line_num}: {error}")
    print(json.dumps(dict(zip("abc", map(to_tensor_json, columns), strict=True))))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
