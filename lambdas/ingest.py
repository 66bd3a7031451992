"""Takes what phones send."""

from roadwatch.api.app import Api
from roadwatch.api.routes import INGEST, load_routes
from roadwatch.aws.town import open_town

handler = Api(open_town(), load_routes(INGEST)).handle
