import re
import subprocess
import sys


def test_the_demo_finds_most_hidden_labels_and_writes_nothing(tmp_path):
    command = [sys.executable, "-m", "halfknown", "demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert int(re.search(r"\((\d+)%\)", done.stdout)[1]) > 75
    assert not done.stderr
    assert not list(tmp_path.iterdir())
