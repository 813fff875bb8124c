"""The metrics of the real lifecycle, and the alerts and the dashboard that use them."""

import json
import re

import promql_parser
import pytest
import yaml

from agentsession.domain.forge import Quota
from agentsession.handlers.events import SESSIONS, EventHandler
from agentsession.process.metrics import Metrics
from dev.generate import CHART
from dev.layout import ROOT
from tests.chart.rendering import of_kind, render
from tests.fakes.world import key
from tests.handlers.rig import body, now

SHOP = {"namespace": "team", "project": "shop"}
MANUAL = ROOT / "docs" / "operations.md"
ALERTS = yaml.safe_load((CHART / "monitoring" / "alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((CHART / "monitoring" / "dashboard.json").read_text())


@pytest.fixture
def metrics(world):
    metrics = Metrics(world.now)
    metrics.handler = EventHandler(world.lifecycle, world.cluster, lambda namespace: None)
    world.cluster.witness = lambda what, *details: what == "status" and metrics.status.record(*details)
    return metrics


def samples(metrics):
    return [sample for family in metrics.registry.collect() for sample in family.samples]


def value(metrics, name, **labels):
    return metrics.registry.get_sample_value(f"agentsession_{name}", labels)


def test_a_standbys_only_gauge_says_that_it_does_not_lead():
    gauges = [each for each in Metrics(now).registry.collect() if each.type == "gauge"]
    assert [(each.name, each.samples[0].value) for each in gauges if "agentsession" in each.name] == [
        ("agentsession_leader", 0)
    ]


def test_sessions_are_counted_by_display_word_and_no_label_names_a_session_or_missing_project(world, metrics):
    for name in ("name-1", "name-2", "name-3"):
        world.apply(name)
    world.apply("name-4", project="name-5")
    world.run()
    world.end_turn("name-1")
    world.run()

    assert [value(metrics, "sessions", **SHOP, word=word) for word in ("working", "pr_open")] == [2, 1]
    assert value(metrics, "sessions", namespace="team", project="", word="spawning") == 1
    assert "name-" not in str(samples(metrics))


def test_a_start_is_timed_once_and_without_its_time_in_the_queue(world, metrics):
    world.apply_project(limits={"running": 0})
    world.apply()
    world.run(60)
    world.apply_project()
    world.run(10)
    assert value(metrics, "start_seconds_count", pod="first") == 1
    assert 0 < value(metrics, "start_seconds_sum", pod="first") < 5

    world.edit(state="Suspended")
    world.run(5)
    world.edit(state="Running")
    world.run(5)
    assert [value(metrics, "start_seconds_count", pod=pod) for pod in ("first", "later")] == [1, 1]


def test_a_reactions_delay_runs_until_the_agent_has_it(in_review, metrics):
    in_review.send("m1")
    in_review.run()
    in_review.check("failed")
    while "ci-failed" not in in_review.status().reactions:
        in_review.run(1)
    in_review.run(40)
    assert value(metrics, "reaction_delay_seconds_count", reaction="ci-failed") == 0

    in_review.end_turn(commit=False)
    in_review.run(20)
    assert value(metrics, "reaction_delay_seconds_count", reaction="ci-failed") == 1
    assert 40 < value(metrics, "reaction_delay_seconds_sum", reaction="ci-failed") < 45


def test_cost_stays_when_a_session_is_deleted_and_is_dropped_with_its_project(working, metrics):
    assert value(metrics, "cost_usd_total", **SHOP) == 0
    for turn, total in enumerate((0.25, 1.5)):
        working.end_turn(cost=total)
        working.send(f"m{turn}")
        working.run()
    working.delete()
    working.run()
    assert [value(metrics, name, **SHOP) for name in ("cost_usd_total", "cost_today_usd")] == [1.5, 1.5]

    working.delete_project()
    working.run()
    assert "shop" not in str(samples(metrics)) and not metrics.status.cost


@pytest.fixture
def labels_by_metric(working, metrics):
    """Makes every metric have a sample, and returns each one's label names."""
    working.forge.quota = Quota(remaining=40, limit=5000)
    working.end_turn(dirty=True)
    working.edit(state="Killed")
    working.run(10)
    working.loop.call_soon(
        metrics.handler.on_change, SESSIONS, key("bad"), body(SESSIONS, "bad", doneWhen="Soon")
    )
    working.run(1)
    metrics.webhooks.labels(202).inc()
    assert value(metrics, "workspaces_kept", namespace="team") == 1
    assert value(metrics, "forge_quota_remaining", **SHOP) == 40
    return {sample.name: sample.labels.keys() | {"job"} for sample in samples(metrics)}


def test_alerts_and_panels_are_promql_about_metrics_and_labels_that_exist(labels_by_metric):
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for query in (*queries, *(alert["expr"] for alert in ALERTS)):
        promql_parser.parse(query)
        labels = set.intersection(
            *(labels_by_metric[name] for name in re.findall(r"agentsession_\w+", query))
        )
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        assert {*grouped, *re.findall(r'(\w+)[=!]=?~?"', query)} <= labels, query


def test_the_manual_lists_each_metric_and_has_a_runbook_entry_for_each_alert(labels_by_metric):
    manual = MANUAL.read_text()
    names = {
        re.sub("_(bucket|count|sum)$", "", name) for name in labels_by_metric if not name.endswith("_created")
    }
    listed = re.findall(r"^\| `(agentsession_\w+)`", manual, re.MULTILINE)
    assert set(listed) == {name for name in names if name.startswith("agentsession")}
    assert re.findall(r"^### (AgentSession\w+)$", manual, re.MULTILINE) == [
        alert["alert"] for alert in ALERTS
    ]


def test_the_charts_monitor_scrapes_the_service_under_the_job_that_its_alerts_select():
    wanted = {"serviceMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "metrics"}}
    manifests = render(monitoring=wanted)
    [service], [monitor], [rules], [dashboard] = (
        of_kind(manifests, kind) for kind in ("Service", "ServiceMonitor", "PrometheusRule", "ConfigMap")
    )
    [endpoint] = monitor["spec"]["endpoints"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    jobs = [set(re.findall(r'job="(.*?)"', rule["expr"])) for rule in rules["spec"]["groups"][0]["rules"]]
    assert jobs == [{endpoint["relabelings"][0]["replacement"]}] * len(ALERTS)
    assert json.loads(dashboard["data"]["agentsession.json"]) == DASHBOARD
    assert {each["metadata"]["labels"]["release"] for each in (monitor, rules, dashboard)} == {"metrics"}
