import threading
from concurrent.futures import ThreadPoolExecutor, wait

from sqlalchemy import text

from roadwatch.client import Client
from roadwatch.errors import TryLater
from roadwatch.service import access
from roadwatch.store.tables.sites import sites
from tests.support.processes import ServerProcess
from tests.support.sites import add_site
from tests.support.waiting import eventually


def test_200_phones_post_at_once_while_fusion_runs_and_the_map_is_read(town, trips):
    invite, key = access.add_invite(town).code, access.add_key(town, "engineer").key
    together, refusals = threading.Barrier(len(trips)), []

    def honestly(call):
        """Only a 429 or 503 with Retry-After may stand between a caller and its answer."""
        try:
            return call()
        except TryLater as refusal:
            assert "cannot reach" not in str(refusal) and refusal.retry_after_s > 0
            refusals.append(refusal)
            return None

    def drive(trip):
        phone = Client(server.url, retries=0)
        name = eventually(lambda: honestly(lambda: phone.enrol(invite)))
        together.wait(120)
        assert phone.call("GET", "/v1/me")["name"] == name  # no reply goes to another caller
        receipt = eventually(lambda: honestly(lambda: phone.call("POST", "/v1/reports", trip)), 300)
        assert receipt["accepted"] == len(trip["reports"])

    with (
        ServerProcess(ROADWATCH_REFRESH_EVERY_S="0.5") as server,
        ThreadPoolExecutor(len(trips)) as pool,
    ):
        operator, phones = (
            Client(server.url, key, retries=0),
            [pool.submit(drive, trip) for trip in trips],
        )
        while not all(phone.done() for phone in phones):
            shown = honestly(lambda: [site["id"] for site in operator.sites(limit=5000)]) or []
            assert len(shown) == len(set(shown))
            wait(phones, timeout=0.2)
        for phone in phones:
            phone.result()
        eventually(lambda: operator.call("GET", "/v1/status")["cells_waiting"] == 0)
        status = operator.call("GET", "/v1/status")
        roads = list(operator.items("/v1/ogc/collections/roughness/items", "features"))
    driven = {
        frozenset((round(lon, 3), round(lat, 3)) for lon, lat in road["geometry"]["coordinates"])
        for road in roads
    }
    assert len(roads) < 1.5 * len(driven)  # phones that came together did not each lay their own
    assert status["reports"] == sum(len(trip["reports"]) for trip in trips)
    assert status["sites_by_status"]["confirmed"] > 20


def test_the_loser_of_a_deadlock_is_run_again(mysql_town):
    pair, holding, tries = [add_site(mysql_town), add_site(mysql_town)], threading.Barrier(2), []

    def count_both(order):
        def work(db):
            tries.append(order)
            for site in order:
                db.execute(sites.update().where(sites.c.id == site).values(hits=sites.c.hits + 1))
                if site == order[0] and len(tries) <= 2:
                    holding.wait(30)

        mysql_town.database.write(work)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(count_both, [pair, pair[::-1]]))
    with mysql_town.database.reading() as db:
        assert [row.hits for row in db.execute(sites.select())] == [2, 2]
    assert len(tries) == 3


def test_a_connection_that_the_server_dropped_is_replaced(mysql_town):
    with mysql_town.database.reading() as idle, mysql_town.database.reading() as other:
        victim = idle.scalar(text("SELECT CONNECTION_ID()"))
        idle.close()
        other.execute(text(f"KILL {victim}"))
    for name in ("first", "second", "third"):
        assert access.add_key(mysql_town, name).name == name
