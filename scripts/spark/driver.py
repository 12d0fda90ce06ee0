"""Runs shell scripts as the map tasks of one Spark job, for deltapipe run.

In the working directory, tasks.json lists the scripts in base64. Script N's
stdout goes to the file N and its stderr to N.err. If a script fails every
attempt, the file "failed" holds its number. The reducer is deltapipe's own mu.
"""

import base64
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark import SparkContext, StorageLevel

BLOCK = 1 << 20


def run(task):
    """Yields (file name, bytes). RDD.pipe would lose the script's stderr."""
    number, script = task
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(base64.b64decode(script))  # it may be too long for an argument
        stdin.seek(0)
        with subprocess.Popen(["sh"], stdin=stdin, stdout=subprocess.PIPE, stderr=stderr) as shell:
            while block := shell.stdout.read(BLOCK):
                yield str(number), block
        stderr.seek(0)
        messages = stderr.read()
    if shell.returncode != 0:
        # Raising makes Spark drop the blocks and try again. Only this text reaches the driver.
        raise RuntimeError(f"deltapipe task {number} failed <{messages.hex()}>")
    yield f"{number}.err", messages


def main():
    tasks = list(enumerate(json.loads(Path("tasks.json").read_text())))
    with SparkContext(appName="deltapipe") as spark:
        blocks = spark.parallelize(tasks, len(tasks)).flatMap(run).persist(StorageLevel.DISK_ONLY)
        try:
            blocks.count()  # all tasks at once; toLocalIterator alone would run one at a time
            for name, block in blocks.toLocalIterator():
                with open(name, "ab") as file:
                    file.write(block)
        except Exception as error:
            failure = re.search(r"deltapipe task (\d+) failed <([0-9a-f]*)>", str(error))
            if not failure:
                raise
            Path("failed").write_text(failure[1])
            Path(f"{failure[1]}.err").write_bytes(bytes.fromhex(failure[2]))
            sys.exit(1)


if __name__ == "__main__":
    main()
