"""The last commit, installed outside the checkout. Only building it needs Node."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
import urllib3
from uv import find_uv_bin

from infra.building import ROOT
from tests.support.pictures import encoded, road_picture


@pytest.fixture(params=["wheel", "git"])
def environment(request, tmp_path):
    given = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}

    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], env=given, cwd=tmp_path, check=True)

    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
        uv("build", "--wheel", f"--python={sys.executable}", "--out-dir=dist", "clone")
        shutil.rmtree(tmp_path / "clone")
        (source,) = (tmp_path / "dist").glob("*.whl")
    uv("venv", f"--python={sys.executable}", "venv")
    uv("pip", "install", "--python=venv", source)
    return {"env": given | {"PATH": str(tmp_path / "venv/bin")}, "cwd": tmp_path, "text": True}


@contextmanager
def served(environment, *arguments):
    command = ["roadwatch", *arguments, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **environment
    ) as process:
        try:
            addresses = (re.search(r"http://127.0.0.1:\d+", line) for line in process.stdout)
            yield next(filter(None, addresses))[0]
        finally:
            process.terminate()


def test_the_commands_work_with_their_pages_models_and_migrations(environment, tmp_path):
    def roadwatch(*arguments):
        return subprocess.check_output(["roadwatch", *arguments], **environment)

    (tmp_path / "list.csv").write_text("lat,lon,type,confidence\n52.1,4.3,pothole,0.9\n")
    (tmp_path / "road.jpg").write_bytes(encoded(road_picture()))

    assert "1 stored" in roadwatch("import", "list.csv")
    roadwatch("fuse")
    assert len(json.loads(roadwatch("export"))["features"]) == 1
    assert json.loads(roadwatch("detect", "road.jpg", "--json"))["boxes"][0]["type"] == "pothole"
    assert "FIX" not in roadwatch("doctor")
    for command in (["serve"], ["demo", "--no-browser", "--trips", "20"]):
        with served(environment, *command) as url:
            for path in ("/", "/drive/", "/models/motion.onnx", "/v1/health"):
                assert urllib3.request("GET", url + path, retries=9).status == 200
