"""What `python app.py` writes. It has passed cdk-nag, or it would have failed."""

import gzip
import json
import ssl
import subprocess

import pytest

from infra.building import CERTIFICATES, ROOT
from roadwatch.api.routes import INGEST, QUERY, load_routes
from roadwatch.local.worker import CHORES
from tests.support.aws.template import REGION, listed

pytestmark = pytest.mark.xdist_group("aws")

INSIDE = {"backlog", "clustering", "inference", "ingest", "migrate", "query"}


def test_cfn_lint_finds_nothing(template):
    assert template.lint() == []


def test_every_handler_is_deployed_and_fits_lambdas_limits(template):
    assert template.functions.keys() == {path.stem for path in (ROOT / "lambdas").glob("*.py")}
    for name in template.functions:
        folders = template.folders_of(name)
        size = sum(path.stat().st_size for top in folders for path in top.rglob("*"))
        assert len(folders) <= 1 + 5 and size < 250 * 2**20, name


def test_the_api_functions_carry_no_numpy_and_all_code_is_compiled(template):
    for name in ("ingest", "query"):
        folders = template.folders_of(name)
        assert not any((folder / "python/numpy").exists() for folder in folders)
        for folder in folders:
            sources, compiled = (len([*folder.rglob(end)]) for end in ("*.py", "*.cpython-314.pyc"))
            assert sources == compiled > 0


def test_the_layer_holds_the_root_of_the_databases_certificate(template):
    assert template.one("RDS::DBInstance")["CACertificateIdentifier"] == "rds-ca-rsa2048-g1"
    path = template.functions["ingest"]["Environment"]["Variables"]["DATABASE_CERTIFICATES"]
    assert path == f"/opt/{CERTIFICATES}"
    roots = ssl.create_default_context(cafile=template.folders_of("ingest")[1] / CERTIFICATES)
    names = [
        dict(pair for (pair,) in root["subject"])["commonName"] for root in roots.get_ca_certs()
    ]
    assert "Amazon RDS eu-west-1 Root CA RSA2048 G1" in names
    assert all(name.startswith("Amazon RDS") for name in names)


def test_every_route_goes_to_the_function_that_has_it(aws):
    for function, modules in {"ingest": INGEST, "query": QUERY}.items():
        assert {aws.function_for(r.method, r.path) for r in load_routes(modules)} == {function}


def test_only_the_functions_inside_reach_the_database_and_none_of_them_the_internet(template):
    ((name, database),) = template.all("RDS::DBInstance").items()
    port = template.resolve({"Fn::GetAtt": [name, "Endpoint.Port"]})
    secret = template.resolve({"Fn::GetAtt": [name, "MasterUserSecret.SecretArn"]})

    for function in template.functions:
        inside = function in INSIDE
        assert template.connects(function, database["VPCSecurityGroups"], port) == inside
        assert template.may(function, "secretsmanager:GetSecretValue", secret) == inside
        assert template.reaches(function, "secretsmanager:GetSecretValue", secret)
        assert template.reaches(function, "sqs:SendMessage", "any") != inside
        assert template.reaches(function, "s3:PutObject", "arn:aws:s3:::another/key") != inside
    assert not template.all("EC2::Route") and not database["PubliclyAccessible"]


def test_each_role_may_do_only_what_its_function_needs(template):
    def actions(function):
        allowed = (s for s in template.statements(function) if s["Effect"] == "Allow")
        every = {action for statement in allowed for action in listed(statement["Action"])}
        return {a.partition(":")[2] for a in every if not a.startswith(("ec2:", "logs:"))}

    read, secret = {"GetObject", "ListBucket"}, {"GetSecretValue"}
    poll = {"ChangeMessageVisibility", "DeleteMessage", "ReceiveMessage"}
    poll |= {"GetQueueAttributes", "GetQueueUrl"}
    assert {function: actions(function) for function in template.functions} == {
        "ingest": secret,
        "migrate": secret,
        "query": secret | read | {"PutObject", "DeleteObject"},
        "backlog": secret | {"PutObject", "DeleteObject"},
        "clustering": secret | poll | {"DeleteObject"},
        "inference": secret | poll | read | {"PutObject", "DeleteObject", "AbortMultipartUpload"},
        "dispatch": {"InvokeFunction", "GetQueueAttributes", "SendMessage"},
        "outbound": secret | {"InvokeFunction"},
    }
    makes_keys = template.resolve({"Fn::GetAtt": [template.functions["migrate"]["Name"], "Arn"]})
    assert not template.may("outbound", "lambda:InvokeFunction", makes_keys)


def test_whatever_starts_a_function_may_invoke_it(template):
    granted = {
        (permission["Principal"].partition(".")[0], permission["FunctionName"])
        for permission in template.all("Lambda::Permission").values()
    }
    rules, integrations = template.all("Events::Rule"), template.all("ApiGatewayV2::Integration")
    needed = {("events", target["Arn"]) for rule in rules.values() for target in rule["Targets"]}
    needed |= {
        ("apigateway", integration["IntegrationUri"]) for integration in integrations.values()
    }
    assert granted == needed


def test_queues_outwait_their_functions_and_cannot_use_up_the_databases_connections(template):
    queues = template.all("SQS::Queue")
    sources = template.all("Lambda::EventSourceMapping").values()
    assert len(sources) == 2
    for source in sources:
        (queue,) = (queue for name, queue in queues.items() if name in source["EventSourceArn"])
        function = template.functions[template.function_at(source["FunctionName"])]
        assert queue["VisibilityTimeout"] > function["Timeout"]
        assert source["ScalingConfig"]["MaximumConcurrency"] == 2
    assert template.one("ApiGatewayV2::Stage")["DefaultRouteSettings"]["ThrottlingRateLimit"] == 50


def test_the_migration_runs_after_the_database_and_before_any_new_code(template):
    (trigger,) = template.all("Custom::Trigger")
    waits_for = template.resources[trigger]["DependsOn"]
    assert {*template.all("RDS::DBInstance"), *template.all("EC2::VPCEndpoint")} <= set(waits_for)
    for name, function in template.functions.items():
        assert (trigger in template.resources[function["Name"]]["DependsOn"]) == (name != "migrate")


def test_new_pages_wait_for_the_api_that_they_call(template):
    uploads = template.all("Custom::CDKBucketDeployment")
    (pages,) = (name for name, upload in uploads.items() if upload["Prune"])
    waits_for = set(template.resources[pages]["DependsOn"])
    assert {*template.all("ApiGatewayV2::Integration")} <= waits_for


def test_the_manual_names_the_trigger_that_a_rollback_must_pass_over(template):
    (trigger,) = template.all("Custom::Trigger")
    assert f"rollback --orphan {trigger}`" in (ROOT / "docs/aws.md").read_text()


def test_a_release_that_changes_only_the_package_runs_the_migration_again(template):
    """The trigger fires when its function has a new version, and a layer counts only with this."""
    assert template.one("Custom::Trigger")["ExecuteOnHandlerChange"]
    context = json.loads((ROOT / "cdk.json").read_text())["context"]
    assert context["@aws-cdk/aws-lambda:recognizeLayerVersion"]


def test_the_data_and_what_the_database_stands_in_outlive_the_stack(template):
    kept = [r["Type"] for r in template.resources.values() if r.get("DeletionPolicy") == "Retain"]
    assert sorted(kind.rpartition(":")[2] for kind in kept) == [
        *["Bucket", "DBInstance", "DBParameterGroup", "DBSubnetGroup"],
        *["SecurityGroup", "Subnet", "Subnet", "VPC"],
    ]
    database = template.one("RDS::DBInstance")
    assert database["DeletionProtection"] and database["StorageEncrypted"]
    assert template.one("RDS::DBParameterGroup")["Parameters"]["require_secure_transport"] == "1"


def test_the_database_refuses_a_value_that_does_not_fit_as_the_tests_mysql_does(template):
    parameters = template.one("RDS::DBParameterGroup")["Parameters"]
    assert "STRICT_TRANS_TABLES" in parameters.get("sql_mode", "").split(",")


def test_names_that_all_regions_share_hold_the_region(template):
    named = [
        template.one("CloudFront::Function"),
        template.one("CloudFront::OriginAccessControl")["OriginAccessControlConfig"],
        template.one("CloudFront::ResponseHeadersPolicy")["ResponseHeadersPolicyConfig"],
    ]
    assert [each["Name"] for each in named if REGION not in each["Name"]] == []


def test_logs_and_originals_expire_and_crops_do_not(template):
    assert {group["RetentionInDays"] for group in template.all("Logs::LogGroup").values()} == {30}
    assert all("LoggingConfig" in function for function in template.functions.values())
    (files,) = (b for b in template.all("S3::Bucket").values() if "LifecycleConfiguration" in b)
    rules = files["LifecycleConfiguration"]["Rules"]
    expiring = {rule["Prefix"]: rule["ExpirationInDays"] for rule in rules if "Prefix" in rule}
    assert expiring == {"uploads/": 91, "outputs/": 91}
    assert "VersioningConfiguration" not in files


def test_each_chore_of_one_machine_is_scheduled_on_aws(template):
    targets = [t for rule in template.all("Events::Rule").values() for t in rule["Targets"]]
    scheduled = {
        json.loads(target["Input"])["task"]
        if "Input" in target
        else template.function_at(target["Arn"])
        for target in targets
    }
    spread_out = {"refresh_all": {"dispatch", "clustering"}, "run_outbox": {"outbound"}}
    chores = [name.partition(":")[2] for name in CHORES]
    assert scheduled == {task for chore in chores for task in spread_out.get(chore, {chore})}


def test_every_alarm_reaches_the_topic(template):
    (topic,) = template.all("SNS::Topic")
    alarms = template.all("CloudWatch::Alarm").values()
    assert len(alarms) == 6 and all(alarm["AlarmActions"] == [topic] for alarm in alarms)
    statements = template.one("SNS::TopicPolicy")["PolicyDocument"]["Statement"]
    allowed = [statement["Principal"] for statement in statements if statement["Effect"] == "Allow"]
    assert allowed == [{"Service": "cloudwatch.amazonaws.com"}]


def test_the_pages_come_with_their_models_and_may_call_the_bucket(template):
    uploads = template.all("Custom::CDKBucketDeployment").values()
    (pages,) = {template.asset(upload["SourceObjectKeys"][0]) for upload in uploads}
    for name in ("index.html", "drive/index.html", "config.json", "models/motion.onnx"):
        assert (pages / name).is_file()
    (wasm,) = pages.rglob("*.wasm")
    assert gzip.decompress(wasm.read_bytes()).startswith(b"\0asm")
    headers = template.one("CloudFront::ResponseHeadersPolicy")["ResponseHeadersPolicyConfig"]
    policy = headers["SecurityHeadersConfig"]["ContentSecurityPolicy"]["ContentSecurityPolicy"]
    bucket = template.functions["query"]["Environment"]["Variables"]["FILES_BUCKET"]
    assert f"https://{bucket}.RegionalDomainName".lower() in policy.lower()


def test_cloudfront_finds_each_page_and_tells_the_api_its_host(template):
    headers = {"host": {"value": "roads.example"}, "x-forwarded-host": {"value": "forged"}}
    paths = ["/", "/drive/", "/drive", "/assets/a.js", "/v1/ogc/"]
    events = json.dumps([{"request": {"uri": path, "headers": headers}} for path in paths])
    code = template.one("CloudFront::Function")["FunctionCode"]
    script = f"{code}; console.log(JSON.stringify({events}.map(handler)))"

    *pages, api = json.loads(subprocess.check_output(["node", "-e", script]))

    assert [page.get("uri") or page["headers"]["location"]["value"] for page in pages] == [
        *["/index.html", "/drive/index.html", "/drive/", "/assets/a.js"]
    ]
    assert (api["uri"], api["headers"]["x-forwarded-host"]) == ("/v1/ogc/", headers["host"])
