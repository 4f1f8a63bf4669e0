import os
import runpy
import subprocess
import sys
from pathlib import Path

import torch

SCRIPT = Path(__file__).with_name("training_script.py")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def test_two_processes_equal_one(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *meeting, SCRIPT, tmp_path]
    subprocess.run(command, env=os.environ | LOOPBACK, check=True, timeout=300)
    alone = runpy.run_path(str(SCRIPT))["results"]()
    for rank in range(2):
        found = torch.load(tmp_path / f"{rank}.pt")
        torch.testing.assert_close(found, alone, rtol=0, atol=1e-11)
    for result in alone[:2]:  # the clamp was met, and S grew
        assert result["risks"][:, 1].min() < 0 < result["risks"][:, 1].max()
        assert len(result["S"]) == 12
