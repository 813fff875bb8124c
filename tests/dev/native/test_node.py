import socket
import subprocess

import pytest

from dev.native.node import Node
from dev.process import DevError


def test_stop_does_not_kill_another_program_that_reuses_a_recorded_pid(tmp_path):
    node = Node(tmp_path / "node", api_port=1)
    (node.folder / "log").mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        (node.folder / "node.pid").write_text(str(other.pid))
        node.stop()
    assert other.returncode == 0
    assert not node.folder.exists()


def test_a_port_in_use_is_reported_before_anything_starts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        node = Node(tmp_path / "node", holder.getsockname()[1], with_kubelet=False)
        with pytest.raises(DevError, match=f"needs port {node.api_port}"):
            node.start()
    assert not node.folder.exists()
