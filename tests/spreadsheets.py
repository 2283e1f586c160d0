"""Making and reading spreadsheets with other libraries than the product's."""

import csv
import io
import zipfile

import openpyxl

QUESTION, ANSWER = "Wie sehr vertrauen Sie der Polizei?", "How much do you trust the police?"
MONDAY, MONDAY_IN_ENGLISH = "Haben Sie am Montag Zeit?", "Do you have time on Monday?"
SPANISH = "Los niños están jugando hoy en el jardín de la escuela."


def write_xlsx(path, rows, title="Sheet"):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def write_csv(path, rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


def rows_of(path, *arguments, **options):
    """Without the columns of the model's confidence, whose values depend on its weights."""
    rows = all_rows_of(path, *arguments, **options)
    found = (n for row in rows[:20] for n, name in enumerate(row) if str(name).endswith("_QUALITY"))
    end = next(found, None)
    return [row[:end] for row in rows]


def all_rows_of(path, sheet=0, encoding="utf-8-sig", **dialect):
    if path.suffix == ".xlsx":
        return [
            ["" if value is None else value for value in row]
            for row in openpyxl.load_workbook(path).worksheets[sheet].values
        ]
    return list(csv.reader(io.StringIO(path.read_bytes().decode(encoding), newline=""), **dialect))


def parts_of(path):
    with zipfile.ZipFile(path) as package:
        return {name: package.read(name) for name in package.namelist()}


def changed_parts(before, after):
    old, new = parts_of(before), parts_of(after)
    assert list(old) == list(new)
    return [name for name in old if old[name] != new[name]]


def with_parts(path, change):
    parts = parts_of(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, change(content) if "worksheets/" in name else content)
    return path
