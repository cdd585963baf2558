import subprocess
from pathlib import Path

import pytest

RULES = Path(__file__).parents[2] / "manifests/chart/files/alerts.yaml"
FAILED_OPEN = 'apiserver_admission_webhook_fail_open_count{name="mutate.podfit.dev"}'
ALL, PROMPT = (f'podfit_event_loop_lag_seconds_bucket{{le="{le}"}}' for le in ("+Inf", "1.0"))


@pytest.mark.parametrize(
    ("alert", "series", "fires"),
    [
        ("PodfitSlow", {ALL: "0+600x30", PROMPT: "0+600x30"}, False),
        ("PodfitSlow", {ALL: "0+600x30", PROMPT: "0+600x27 16799+600x2"}, True),
        ("PodfitFailingOpen", {FAILED_OPEN: "7x27 245x2"}, True),
        ("PodfitFailingOpen", {FAILED_OPEN: "_x28 238x2"}, True),
        ("PodfitFailingOpen", {FAILED_OPEN: "7x27 8x2"}, False),
        ("PodfitFailingOpen", {FAILED_OPEN: "238x30"}, False),
        ("PodfitFailingOpen", {FAILED_OPEN: "238x10 _x15 238x4"}, False),
    ],
    ids=["prompt", "one stall", "burst", "first burst", "one failure", "old burst", "scrape gap"],
)
def test_overload_raises_an_alert(need, write, alert, series, fires):
    firing = {
        "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})',
        "eval_time": "30m",
        "exp_samples": [{"labels": "{}", "value": 1}] if fires else [],
    }
    scenario = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [firing],
    }
    file = write("test.yaml", {"rule_files": [str(RULES)], "tests": [scenario]})
    done = subprocess.run([need("promtool"), "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
