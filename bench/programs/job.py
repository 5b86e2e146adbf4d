"""A data job: many Python objects, JSON, and NumPy temporaries."""

import json

import numpy


def main() -> None:
    rows = [
        {"id": i, "text": "word " * (i % 300), "tags": list(range(i % 90))} for i in range(30000)
    ]
    rows = json.loads(json.dumps(rows))
    total = float(sum(len(str(row["text"]).split()) for row in rows))
    for length in range(1000, 400000, 2500):
        values = numpy.arange(length, dtype=numpy.float64)
        total += float(numpy.round(numpy.sqrt(values * values + 1.0)).sum())
    print(total)


main()
