"""Pauses and restarts the local cluster's API server. The scripts see only the node's processes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

_PAUSE = """pid=$(pidof -s kube-apiserver)
trap 'kill -CONT $pid' EXIT
kill -STOP $pid
sleep $1"""
# On kind the kubelet restarts the API server. On the native node this script does.
_RESTART = """pid=$(pidof -s kube-apiserver)
trap '' INT
mapfile -d '' command </proc/$pid/cmdline
cd -P /proc/$pid/cwd
kill -KILL $pid
tail --pid=$pid --sleep-interval=0.1 --follow /dev/null
[ -e /etc/kubernetes/manifests ] || setsid --fork "${command[@]}" >>log/apiserver.log 2>&1 </dev/null"""


@dataclass(frozen=True)
class ApiServer:
    on_node: Callable[..., str]

    async def pause(self, seconds: float) -> None:
        await asyncio.to_thread(self.on_node, "bash", "-ec", _PAUSE, "pause", str(seconds))

    async def restart(self) -> None:
        await asyncio.to_thread(self.on_node, "bash", "-ec", _RESTART)
