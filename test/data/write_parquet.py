"""write_parquet.py JOB...: the shards of test/data/parquet.cpp, written by Arrow itself.

A job is JSON: `out`; `images`, files or nulls; `labels`, if any; `names` for Hugging Face's
metadata, if any; `bare` for a column of bytes without paths; `options` for the writer.
"""

import json
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet

for job in map(json.loads, sys.argv[1:]):
    files = [name and Path(name).read_bytes() for name in job["images"]]
    columns = {"caption": ["text"] * len(files)}
    if job.get("bare"):
        columns["jpg"] = pyarrow.array(files, pyarrow.large_binary())
    else:
        columns["image"] = [
            file and {"bytes": file, "path": f"{i}.png"} for i, file in enumerate(files)
        ]
    if "labels" in job:
        columns["label"] = job["labels"]
    table = pyarrow.table(columns)
    if "names" in job:
        features = {"label": {"names": job["names"], "_type": "ClassLabel"}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table = table.replace_schema_metadata(metadata)
    pyarrow.parquet.write_table(table, job["out"], **job.get("options", {}))
