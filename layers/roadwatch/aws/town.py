"""The town of a function inside the VPC, from the environment that the stack gave it."""

import json
import os
import ssl

from roadwatch.aws.bucket import Bucket
from roadwatch.aws.clients import read_secret
from roadwatch.settings import Settings
from roadwatch.store.database import Database
from roadwatch.store.rotating_login import log_in_with
from roadwatch.town import Town


def open_town() -> Town:
    """Calls nothing yet, so that an outage at a cold start is a 503 like any other."""
    # It trusts these roots alone, and checks the host name.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(os.environ["DATABASE_CERTIFICATES"])
    database = Database.mysql(os.environ["DATABASE_URL"], ssl=tls)
    log_in_with(database, _read_login)
    return Town(database, Bucket(os.environ["FILES_BUCKET"]), Settings.from_environment())


def _read_login() -> tuple[str, str]:
    secret = json.loads(read_secret(os.environ["DATABASE_SECRET"]))
    return secret["username"], secret["password"]
