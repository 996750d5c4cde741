"""Time a program that answers each line of its standard input, as the rival times one text.

usage: converse.py CSV PROGRAM [ARG...]
"""

import csv
import json
import statistics
import subprocess
import sys
import time


def main() -> None:
    with open(sys.argv[1], newline="", encoding="utf-8") as file:
        texts = [" ".join(row["text"].split()) for row in csv.DictReader(file)]
    times = []
    with subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdin and program.stdout
        for text in texts[:: max(1, len(texts) // 1000)]:
            start = time.perf_counter()
            program.stdin.write(f"{text}\n".encode())
            program.stdin.flush()
            if not program.stdout.readline():
                sys.exit("the program ended early")
            times.append(1e3 * (time.perf_counter() - start))
    print(json.dumps({"p50_ms": statistics.median(times)}))


if __name__ == "__main__":
    main()
