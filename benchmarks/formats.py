"""Seconds to read each of the formats of references and exports, with ten times the rows."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from halfknown.core.errors import collecting_issues
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.sources import as_source, job_context

RECORDS = {
    "RIS": "TY  - JOUR\nTI  - {0}\nAU  - Cho, D.\nAB  - {1}\nDO  - 10.5555/{2}\nER  - \n\n",
    "nbib": "PMID- {2}\nTI  - {0}\nFAU - Cho, D.\nAB  - {1}\n      {0}\n\n",
    "Web of Science": "PT J\nTI {0}\nAU Cho, D\nAB {1}\n   {0}\nER\n\n",
    "BibTeX": '@article{{k{2},\ntitle={{{0}}},\nauthor = {{M{{\\"u}}ller}},\nabstract={{{1}}}}}\n',
    "Bare quotes": '{2}\t"{0}\t{1}\n',
}


def text(record, n_rows):
    rng, words = np.random.default_rng(0), ["heart", "trial", "of", "sleep", "in", "adults"]
    cells = [[" ".join(rng.choice(words, length)) for length in (10, 150)] for _ in range(100)]
    header = "id\ttitle\tabstract\n" * ("\t" in record)
    return header + "".join(record.format(*cells[row % 100], row) for row in range(n_rows))


def seconds(record, n_rows, n_parts=1):
    with tempfile.TemporaryDirectory() as folder, collecting_issues():
        for number in range(n_parts):
            (path := Path(folder, f"{number}.txt")).write_text(text(record, n_rows // n_parts))
        times = []
        for _ in range(3):
            start = time.process_time()
            with job_context(FileOptions()) as context:
                source = as_source(path.parent if n_parts > 1 else path)
                table = context.open(source, {}).counted()[0].whole()
            times.append(time.process_time() - start)
            assert len(table) == n_rows
    return min(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.formats", description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    n_rows = parser.parse_args().rows
    for name, record in [*RECORDS.items(), ("Parts of 500 rows", RECORDS["Bare quotes"])]:
        each = (n_rows, 10 * n_rows)
        few, many = (seconds(record, n, n // 500 if "Parts" in name else 1) for n in each)
        print(
            f"{name}: {few:.2f} s and {many:.2f} s, or {many / few:.1f} times as long", flush=True
        )
