"""Runs the example health checks as Argo CD and Flux do."""

from functools import cache

import celpy
import yaml
from lupa.lua51 import LuaRuntime

from dev.layout import ROOT

EXAMPLES = ROOT / "manifests" / "examples" / "gitops"


def argo(resource):
    """Returns Argo CD's health and message. It runs Lua 5.1, by default without the standard libraries."""
    scripts = yaml.safe_load((EXAMPLES / "argocd-health.yaml").read_text())["data"]
    lua = LuaRuntime()
    lua.execute("string, math, io, os = nil")
    lua.globals().obj = lua.table_from(resource, recursive=True)
    health = lua.execute(scripts[f"resource.customizations.health.agentsession.dev_{resource['kind']}"])
    return health.status, health.message


def flux(resource):
    """Returns Flux's verdict. Flux compares the generations, and then tries the expressions in this order."""
    checks = yaml.safe_load((EXAMPLES / "flux.yaml").read_text())["spec"]["healthCheckExprs"]
    [check] = [each for each in checks if each["kind"] == resource["kind"]]
    assert check["apiVersion"] == resource["apiVersion"]
    if resource["status"]["observedGeneration"] != resource["metadata"]["generation"]:
        return "InProgress"
    fields = {name: celpy.json_to_cel(value) for name, value in resource.items()}
    for name, verdict in (("inProgress", "InProgress"), ("failed", "Failed"), ("current", "Current")):
        if name in check and _program(check[name]).evaluate(fields):
            return verdict
    return "InProgress"


@cache
def _program(expression):
    environment = celpy.Environment()
    return environment.program(environment.compile(expression))
