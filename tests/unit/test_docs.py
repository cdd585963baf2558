import re

import yaml

from harness import ROOT
from tools.chart_kinds import render
from webhook.model.findings import Rule
from webhook.policy.loader import load_policy
from webhook.runtime.metrics import Metrics

DOCS = ROOT / "docs"


def test_the_manual_s_policy_loads():
    examples = re.findall(r"```yaml\n(.*?)```", (DOCS / "policy.md").read_text(), re.DOTALL)
    assert {load_policy(example, "policy.md").warnings for example in examples} == {()}


def test_the_manual_lists_every_kind_that_the_chart_lets_anyone_read():
    kinds = yaml.safe_load(render())
    _, webhook, readers, _ = (DOCS / "rights.md").read_text().split("\n## ")
    for text, groups in ((webhook, kinds["watched"]), (readers, kinds["shared"])):
        assert [
            name for names in groups.values() for name in names if f"`{name}`" not in text
        ] == []


def test_every_rule_has_a_section():
    assert set(re.findall(r"### `(.*?)`", (DOCS / "rules.md").read_text())) == set(Rule)


def test_the_manual_lists_exactly_the_metrics_that_are_served():
    served = re.findall(r"# TYPE (podfit_\w+)(?<!_created) ", Metrics().render().decode())
    listed = re.findall(r"^\| `(podfit_\w+)`", (DOCS / "operations.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(served)
