"""Prints, for pandas and for DuckDB, each table's rows and the count and sum of some columns.

Usage: totals.py COLUMN,... FILE...
"""

import json
import sys

import duckdb
import pandas

columns = sys.argv[1].split(",")
results = {}
for path in sys.argv[2:]:
    kind = path.rsplit(".", 1)[1]
    table = getattr(pandas, f"read_{kind}")(path)
    totals = [total for name in columns for total in (table[name].count(), table[name].sum())]
    results[f"pandas {kind}"] = [float(number) for number in [len(table), *totals]]
    sums = ", ".join(f'count("{name}"), sum("{name}")' for name in columns)
    row = duckdb.sql(f"select count(*), {sums} from '{path}'").fetchall()[0]
    results[f"duckdb {kind}"] = [float(number) for number in row]
print(json.dumps(results))
