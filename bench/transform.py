"""What a transform adds to the CPU time of the job from Avro messages to a committed table.

The job is that of `main_job`. Both configs read the same topic, in turns, each time into an empty
table. The transform sets three fields and has a `where` that reads one of them and leaves out one
record in a hundred, so that every batch is copied and almost no later work is saved. CPU time is
the whole process's, start-up included.
"""

from dataclasses import replace

from support.harness import kafka, scratch_folder
from support.paired_jobs import EVENTS, TRANSFORM, compare, write_standard_topic


def main() -> None:
    measure = "Kafka to table: CPU with three set expressions and a where, against none"
    with scratch_folder(EVENTS * 200) as folder, kafka(folder / "kafka") as brokers:
        plain = write_standard_topic(folder, brokers)
        compare(measure, replace(plain, more={"transform": TRANSFORM}), plain, 1.2).report()


if __name__ == "__main__":
    main()
