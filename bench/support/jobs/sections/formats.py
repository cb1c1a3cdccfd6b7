"""`run` from each format to a committed table, with both standard layers, against ClickHouse.

pyarrow wrote the Parquet, ORC, CSV and TSV, DuckDB the JSON Lines, ClickHouse the Avro, and GDAL
the GeoJSON and the workbooks. TSV, GeoJSON and the workbooks are timed only at a thousand rows.
"""

from support.jobs.file_jobs import file_jobs
from support.jobs.inputs import FORMATS, standard_dataset


def main() -> None:
    with file_jobs(standard_dataset()) as jobs:
        for form in FORMATS:
            jobs.compare(f"run, {form.name}", form, form.target)


if __name__ == "__main__":
    main()
