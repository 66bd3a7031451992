"""Answers the rest of the API."""

from roadwatch.api.app import Api
from roadwatch.api.routes import QUERY, load_routes
from roadwatch.aws.town import open_town

handler = Api(open_town(), load_routes(QUERY)).handle
