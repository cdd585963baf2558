"""`podfit check`: its input, its output and its exit codes."""

import json
import subprocess
import sys

import pytest
import yaml

from harness import EXAMPLES
from harness.objects import (
    GPU,
    T4,
    family,
    job,
    node,
    node_pool,
    pod,
    pod_term,
    policy,
    stateful_set,
)

POLICY = EXAMPLES / "policy.yaml"
OVER = (EXAMPLES / "over-limit-job.yaml").read_text()
OVER_DATA = yaml.safe_load(OVER)


@pytest.fixture
def check(podfit):
    return lambda *arguments, **options: podfit("check", "--policy", POLICY, *arguments, **options)


def verdicts(done):
    results = json.loads(done.stdout)["results"]
    return [(r["name"], r["allowed"], [f["rule"] for f in r["findings"]]) for r in results]


def test_text_output_gives_the_file_the_line_and_the_fix(check, write):
    write("job.yaml", "# first\n# second\n---\n" + OVER)
    done = check("job.yaml")
    assert done.returncode == 1
    assert done.stdout == (
        "job.yaml:5: Job/train\n"
        "  deny   gpu-limit: 3 nvidia-tesla-t4 need a 4-GPU node, but the node auto-provisioning "
        "(NAP) limit is 3. "
        "Request at most 2, or ask an administrator to raise the limit to 4. It would run on "
        "nvidia-l4 (24 GB; select cloud.google.com/gke-accelerator=nvidia-l4).\n"
        "  inject toleration for nvidia.com/gpu:NoSchedule\n\n"
        "1 workload: 1 denied, 0 with warnings\n"
    )


def test_json_output_keeps_to_the_contract(check, write):
    write("job.yaml", OVER)
    (result,) = json.loads(check("-o", "json", "job.yaml").stdout)["results"]
    (finding,) = result["findings"]
    expected = {"file": "job.yaml", "kind": "Job", "name": "train", "allowed": False}
    assert expected.items() <= result.items()
    assert result["tolerations"] == [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]
    assert (finding["rule"], finding["action"]) == ("gpu-limit", "deny")


ANCHORED = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations: &small {nvidia.com/gpu: "1"}
spec:
  template:
    spec:
      nodeSelector: {cloud.google.com/gke-accelerator: nvidia-tesla-t4}
      containers:
        - resources: {limits: {<<: *small}}
        - resources: {limits: {nvidia.com/gpu: 2, <<: *small}}
"""
WITH_EMOJI = {**OVER_DATA, "metadata": {"name": "train", "annotations": {"a": "\U0001f680"}}}
FORMS = {
    "byte-order mark": OVER.encode("utf-8-sig"),
    "CRLF": OVER.replace("\n", "\r\n"),
    "UTF-16": OVER.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": OVER.encode("utf-16-be"),
    "trailing tabs": OVER.replace("\n", "\t\n\t\n"),
    "empty documents": f"---\n---\n# Source: chart/empty.yaml\n---\n{OVER}---\n",
    "anchors": ANCHORED,
    "repeated key": OVER.replace(
        "          resources:", "          resources: {}\n          resources:"
    ),
    "JSON": json.dumps(WITH_EMOJI, indent="\t"),
    "JSON stream": json.dumps({"kind": "Service"}) + "\n" + json.dumps(OVER_DATA),
    "List": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [OVER_DATA]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_result(check, write, form):
    done = check("-o", "json", write("job.yaml", FORMS[form]))
    assert verdicts(done) == [("train", False, ["gpu-limit"])]


def test_folders_and_standard_input_are_read(check, write):
    write("tree/a/one.yml", pod("one"))
    write("tree/two.json", json.dumps(pod("two")))
    write("tree/.git/hidden.yaml", pod("hidden"))
    write("tree/notes.txt", "not a manifest")
    done = check("-o", "json", "tree", "-", stdin=yaml.safe_dump(pod("three")))
    assert [name for name, *_ in verdicts(done)] == ["one", "two", "three"]
    assert done.returncode == 0


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a: [\n", "bad.yaml:2: not valid YAML"),
        (b"a: b\nc: \xff\n", "bad.yaml:2: not UTF-8"),
        ("[" * 201 + "]" * 201, "bad.yaml:1: nested more than 200 levels"),
        ("[" * 100_000, "bad.yaml:1: "),
        (BOMB, "aliases expand to more than 1,000,000 values"),
        ("a: &a [*a]", "bad.yaml:1: the alias *a has no anchor"),
        ("name: {{ .Values.name }}", "bad.yaml:1: a key must be text"),
        (json.dumps(pod(select={"a": "\ud800"})), "bad.yaml:1: not valid YAML"),
        ("just words", "bad.yaml:1: expected YAML or JSON fields"),
        (
            OVER.replace("nvidia-tesla-t4", "true"),
            "bad.yaml:11: spec.template.spec.nodeSelector.cloud",
        ),
        (
            OVER.replace("spec:\n  template", "spec:\n  parallelism: ${N}\n  template"),
            "bad.yaml:7: spec.parallelism",
        ),
        (OVER.replace("apiVersion: batch/v1\n", ""), "bad.yaml:2: apiVersion: must be batch/v1"),
        (OVER.replace("batch/v1", "apps/v1"), "bad.yaml:2: apiVersion: must be batch/v1"),
        (OVER.replace("kind: Job", "kind: job"), "bad.yaml:3: kind: 'job' is not a kind"),
    ],
    ids=range(14),
)
def test_a_bad_file_is_named_and_the_others_are_still_checked(check, write, text, complaint):
    write("bad.yaml", text)
    done = check("-o", "json", "bad.yaml", "missing.yaml", write("good.yaml", pod()))
    assert done.returncode == 2
    assert complaint in done.stderr
    assert "missing.yaml: cannot be read" in done.stderr
    assert verdicts(done) == [("subject", True, [])]


def test_a_file_over_the_size_limit_is_refused(check, tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(129 * 2**20)
    assert "larger than 128 MiB" in check("huge.yaml").stderr


@pytest.mark.parametrize(("old", "line"), [("nvidia-tesla-t4", 11), (" 3\n", 18)])
def test_a_placeholder_is_named_and_proves_nothing(check, write, old, line):
    write("job.yaml", OVER.replace(old, " ${X}\n"))
    done = check("job.yaml")
    assert done.returncode == 0
    assert f"not judged: job.yaml:{line}: " in done.stdout
    assert "${X}" in done.stdout
    assert check("--strict", "job.yaml").returncode == 1


def test_a_run_that_could_find_nothing_says_so(check, podfit, write):
    assert "holds no workload" in check("-", stdin="").stderr
    done = podfit("check", "--policy", write("p.yaml", policy("eks")), write("job.yaml", OVER))
    assert "sizes and limits were not judged" in done.stderr


def test_strict_fails_on_a_warning(check):
    warned = EXAMPLES / "custom-label-job.yaml"
    assert (check(warned).returncode, check("--strict", warned).returncode) == (0, 1)


def test_text_from_a_manifest_stays_text(check, write):
    hostile = "a\x1b[2J\n::error::b%0A,[bold]"
    path = write("a,b.yaml", pod(hostile, schedulerName=hostile))
    text, github = check(path).stdout, check("-o", "github", path).stdout
    assert "\x1b" not in text + github
    assert "\n::error" not in text + github
    assert "[bold]" in text
    annotation, _ = github.splitlines()
    assert annotation.startswith(f"::warning file={path.replace(',', '%2C')},line=1,title=Pod/a")
    assert "%250A" in annotation


def test_the_policy_may_be_its_config_map_and_the_namespace_a_flag(podfit, write):
    rules = policy(nap={}, namespaces=[{"match": ["lab"], "actions": {"*": "warn"}}])
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "data": {"policy.yaml": yaml.safe_dump(rules)},
    }
    arguments = ["check", "--policy", write("map.yaml", config_map), write("job.yaml", job(gpus=1))]
    assert podfit(*arguments).returncode == 1
    assert (
        podfit(*arguments, "-n", "lab").returncode
        == podfit("-n", "lab", *arguments).returncode
        == 0
    )


def test_a_bad_policy_or_capacity_file_stops_the_run(podfit, check, write):
    bad = podfit("check", "--policy", write("p.yaml", "version: 1\nprovidr: gke"), "-")
    assert (bad.returncode, bad.stdout) == (2, "")
    assert "p.yaml:2: providr: unknown key; did you mean 'provider'?" in bad.stderr
    assert "holds no Node, NodePool" in check("--capacity", write("c.yaml", job()), "-").stderr


def test_check_imports_neither_the_server_nor_the_api_client(write):
    path = write("set.yaml", stateful_set(2, select=T4, gpus=1))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "webhook",
        "check",
        "--policy",
        POLICY,
        path,
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "yaml" in packages
    assert not packages & {"kubernetes", "flask", "gunicorn"}


def test_a_patch_without_containers_is_not_fitted(check, write):
    patch = write("patch.yaml", stateful_set(select={"team": "other"}, containers=None))
    assert verdicts(check("-o", "json", patch)) == [("subject", True, [])]


def test_two_versions_of_a_node_pool_both_count(podfit, write):
    pools = write("pools.yaml", node_pool(family("g5")), node_pool(family("g5"), limits={GPU: 0}))
    arguments = ["--policy", write("policy.yaml", policy("eks")), "--capacity", pools]
    assert podfit("check", *arguments, write("pod.yaml", pod(gpus=1))).returncode == 0


@pytest.mark.parametrize(("phase", "is_found"), [("Running", False), ("Succeeded", True)])
def test_a_pod_among_the_capacity_meets_an_affinity(podfit, write, phase, is_found):
    friend = pod("friend", labels={"app": "cache"}, nodeName="node") | {"status": {"phase": phase}}
    seeker = write("seeker.yaml", pod(affinity=pod_term("podAffinity", app="cache")))
    given = "--policy", write("p.yaml", policy()), "--capacity", write("c.yaml", node(), friend)
    assert ("pod-affinity" in podfit("check", *given, seeker).stdout) is is_found
