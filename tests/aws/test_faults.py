"""What goes wrong between the functions, the queues and the database."""

import json
import random

import pytest

from infra.building import CERTIFICATES
from roadwatch.api.events import http_event
from roadwatch.errors import Unavailable
from tests.support.aws.database import HOST, USER
from tests.support.aws.runtime import FunctionError

pytestmark = pytest.mark.xdist_group("aws")

HEALTH = http_event("GET", "/v1/health", {}, b"")


def post_along(street, join, places):
    for phone in (join(), join()):
        phone.post_reports(
            [street.report(9 * n, time="2026-03-01T08:00:00Z") for n in range(places)]
        )


def test_cells_messages_may_be_doubled_reordered_and_dropped(aws, engineer, join, street):
    post_along(street, join, 50)
    aws.tick(only="dispatch")
    lost, *others = aws.receive("clustering")
    assert len(others) >= 2

    aws.drop("clustering", [lost])
    assert not aws.deliver("clustering", random.Random(1).sample(others * 2, len(others) * 2))
    assert 0 < len(street.sites()) < 50
    aws.fuse()

    sites = street.sites()
    assert [site["reports"] for site in sites] == [2] * 50
    assert engineer.call("GET", "/v1/status")["cells_waiting"] == 0
    assert not aws.deliver("clustering", [lost, *others])  # however late they come
    assert street.sites() == sites


def test_upload_messages_may_be_doubled_and_dropped(aws, engineer, street, tmp_path):
    aws.work("inference")
    jobs = []
    for km in range(2):
        (path := tmp_path / f"{km}.jsonl").write_text(json.dumps(street.report(km)))
        jobs.append(engineer.start_job("import", path)["id"])

    def statuses():
        return sorted(engineer.call("GET", f"/v1/jobs/{job}")["status"] for job in jobs)

    lost, doubled = aws.receive("inference")
    aws.drop("inference", [lost])
    assert not aws.deliver("inference", [doubled, doubled])
    assert statuses() == ["done", "waiting"]

    aws.mysql.sql("UPDATE roadwatch.jobs SET due_ms = due_ms - 60000")  # a minute passes
    aws.tick(only="dispatch")
    aws.work("clustering")
    aws.work("inference")
    aws.fuse()

    assert statuses() == ["done", "done"]
    assert [site["reports"] for site in street.sites()] == [1, 1]


def test_a_queue_that_is_behind_is_not_sent_the_same_work_again(aws, join, street):
    aws.fuse()
    post_along(street, join, 1)

    for _ in range(3):
        aws.tick(only="dispatch")

    assert len(aws.receive("clustering")) == 1


def test_a_broken_message_fails_alone_and_ends_among_the_dead_letters(aws, join, street):
    queue = aws.queue_of("clustering")
    post_along(street, join, 1)
    aws.tick(only="dispatch")
    aws.sqs.send_message(QueueUrl=queue, MessageBody="{}")

    tries = 0
    while messages := aws.receive("clustering"):
        (broken,) = aws.deliver("clustering", messages)
        assert broken["Body"] == "{}" and len(street.sites()) == 1
        tries += 1
        again = {"ReceiptHandle": broken["ReceiptHandle"], "VisibilityTimeout": 0}
        aws.sqs.change_message_visibility(QueueUrl=queue, **again)

    redrive = aws.template.all("SQS::Queue")[queue.rpartition("/")[2]]["RedrivePolicy"]
    dead_letters = aws.template.values[redrive["deadLetterTargetArn"].rpartition(":")[2]]
    assert tries == redrive["maxReceiveCount"]
    assert aws.sqs.receive_message(QueueUrl=dead_letters)["Messages"][0]["Body"] == "{}"


def test_a_thawed_function_replaces_its_dead_connection_without_reading_the_secret(
    aws, join, street
):
    phone = join()
    assert aws.mysql.drop_connections() > 0
    aws.gate.calls.clear()

    assert phone.post_reports([street.report()])["accepted"] == 1
    assert aws.gate.calls == []


def test_a_rotated_password_is_read_again_after_one_refused_login(aws, join, street):
    phone = join()
    aws.rotate_password()
    aws.mysql.drop_connections()
    aws.gate.calls.clear()

    assert phone.post_reports([street.report()])["accepted"] == 1
    assert aws.gate.calls == [("ingest", "secretsmanager:GetSecretValue")]


def test_an_outage_of_secrets_manager_is_a_503_that_passes(aws, join, street):
    phone = join()
    aws.rotate_password()
    aws.mysql.drop_connections()
    aws.gate.down.add("secretsmanager")

    with pytest.raises(Unavailable, match="Secrets Manager is unavailable"):
        phone.post_reports([street.report()])
    with pytest.raises(FunctionError, match="Secrets Manager is unavailable"):
        aws.tick(only="dispatch")  # so that its alarm sounds

    aws.gate.down.clear()
    assert phone.post_reports([street.report()])["accepted"] == 1


def test_an_outage_of_s3_hands_the_message_back(aws, engineer, street, tmp_path):
    (path := tmp_path / "list.jsonl").write_text(json.dumps(street.report()))
    job = engineer.start_job("import", path)
    aws.gate.down.add("s3")

    refused = aws.deliver("inference", aws.receive("inference"))
    aws.gate.down.clear()

    assert len(refused) == 1 and not aws.deliver("inference", refused)
    assert engineer.call("GET", f"/v1/jobs/{job['id']}")["status"] == "done"


@pytest.mark.parametrize("wrong", ["authority", "host name"])
def test_a_database_with_the_wrong_certificate_is_refused(aws, wrong):
    if wrong == "authority":  # the layer's own file, of RDS's real roots
        changed = {"DATABASE_CERTIFICATES": f"/opt/{CERTIFICATES}"}
    else:
        url = aws.environment("query")["DATABASE_URL"]
        changed = {"DATABASE_URL": url.replace(HOST, "127.0.0.1")}
    sandbox = aws.start("query", **changed)
    try:
        reply, log = sandbox.invoke(HEALTH), sandbox.log
    finally:
        sandbox.stop()

    assert reply["statusCode"] == 503 and "CERTIFICATE_VERIFY_FAILED" in log
    assert json.loads(reply["body"])["detail"] == "the database is unavailable"  # and no host
    assert aws.invoke("query", HEALTH)["statusCode"] == 200


def test_a_later_deploy_fails_if_it_has_swapped_the_database_for_an_empty_one(aws):
    def deploy_onto(url):
        sandbox = aws.start("migrate", DATABASE_URL=url, AWS_LAMBDA_FUNCTION_VERSION="2")
        try:
            sandbox.invoke({})
        finally:
            sandbox.stop()

    aws.mysql.sql("CREATE DATABASE replacement")
    aws.mysql.sql(f"GRANT ALL ON replacement.* TO {USER}")
    deploy_onto(url := aws.environment("migrate")["DATABASE_URL"])
    with pytest.raises(FunctionError, match="database_snapshot"):
        deploy_onto(url.rpartition("/")[0] + "/replacement")
