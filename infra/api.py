"""The HTTP API: phones' writes go to one function, and all else to another."""

import json
from typing import cast

from aws_cdk import Aws
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_lambda as lambda_
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from infra.checks import accept
from infra.functions import log_group
from roadwatch.api.routes import INGEST, load_routes

# Neither the caller's address nor the query string, which may hold a position or a token.
_LOGGED = ("requestId", "routeKey", "status", "responseLatency", "integrationErrorMessage")


class Api(Construct):
    def __init__(
        self,
        scope: Construct,
        *,
        ingest: lambda_.IFunction,
        query: lambda_.IFunction,
        requests_per_s: int,
    ) -> None:
        super().__init__(scope, "Api")
        self.http = gateway.HttpApi(self, "Roadwatch")
        self.host = f"{self.http.api_id}.execute-api.{Aws.REGION}.{Aws.URL_SUFFIX}"

        to_ingest = HttpLambdaIntegration("Ingest", ingest, scope_permission_to_route=False)
        for route in load_routes(INGEST):
            methods = [gateway.HttpMethod[route.method]]
            self.http.add_routes(path=route.path, methods=methods, integration=to_ingest)
        self.http.add_routes(path="/v1/{rest+}", integration=HttpLambdaIntegration("Query", query))
        accept(self, "APIG4", "Each route checks its caller's key, which is stored in the database")

        stage = cast(gateway.CfnStage, cast(Construct, self.http.default_stage).node.default_child)
        # Each route has this allowance to itself, so phones cannot crowd out the map.
        stage.default_route_settings = gateway.CfnStage.RouteSettingsProperty(
            throttling_rate_limit=requests_per_s, throttling_burst_limit=requests_per_s
        )
        stage.access_log_settings = gateway.CfnStage.AccessLogSettingsProperty(
            destination_arn=log_group(self, "Logs").log_group_arn,
            format=json.dumps({name: f"$context.{name}" for name in _LOGGED}),
        )
