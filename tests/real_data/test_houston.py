import json
from collections import Counter

OPTIONS = ("--type", "pothole", "--confidence", "0.8", "--timezone", "America/Chicago", "--json")


def test_a_citys_311_list_imports_unedited_and_its_closed_cases_are_repaired(data_folder, cli):
    path = data_folder / "motion/houston-311-potholes/reports_2019.csv.gz"

    first, second = (json.loads(cli("import", path, *OPTIONS).out) for _ in range(2))
    assert cli("fuse").status == 0

    assert (first["stored"] + first["duplicates"], first["refused"]) == (5750, 1900)
    assert (second["stored"], second["duplicates"]) == (0, 5750)
    sites = [site["properties"] for site in json.loads(cli("export").out)["features"]]
    statuses = Counter(site["status"] for site in sites)
    assert statuses["repaired"] > 4000 and len(sites) - statuses["repaired"] <= 12
    repaired = [site for site in sites if site["status"] == "repaired"]
    assert {site["work"] for site in repaired} == {"awaiting_verification"}
