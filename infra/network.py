"""A network with no way in or out but to the bucket and to Secrets Manager."""

from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from infra.checks import accept


class Network(Construct):
    def __init__(self, scope: Construct, *, files: s3.IBucket, multi_az: bool) -> None:
        super().__init__(scope, "Network")
        self.vpc = ec2.Vpc(
            self,
            "Vpc",
            max_azs=2,  # RDS asks for two, even for one instance
            subnet_configuration=[
                ec2.SubnetConfiguration(
                    name="Isolated", subnet_type=ec2.SubnetType.PRIVATE_ISOLATED, cidr_mask=20
                )
            ],
        )
        accept(self.vpc, "VPC7", "No route leaves the network, so flow logs would show nothing")

        self.functions = self.new_group("Functions", "The functions that use the database")
        self.functions.add_egress_rule(
            ec2.Peer.any_ipv4(), ec2.Port.HTTPS, "S3 and Secrets Manager: there is no other route"
        )

        gateway = self.vpc.add_gateway_endpoint("S3", service=ec2.GatewayVpcEndpointAwsService.S3)
        gateway.add_to_policy(
            iam.PolicyStatement(
                principals=[iam.AnyPrincipal()],
                actions=["s3:*"],
                resources=[files.bucket_arn, files.arn_for_objects("*")],
            )
        )

        endpoint = self.new_group("Endpoint", "Secrets Manager")
        endpoint.add_ingress_rule(self.functions, ec2.Port.HTTPS, "The functions")
        self.vpc.add_interface_endpoint(
            "SecretsManager",
            service=ec2.InterfaceVpcEndpointAwsService.SECRETS_MANAGER,
            # It is paid for by the zone, and the other zone's functions can reach it.
            subnets=ec2.SubnetSelection(subnets=self.vpc.isolated_subnets[: 2 if multi_az else 1]),
            security_groups=[endpoint],
            open=False,
        )

    def new_group(self, name: str, description: str) -> ec2.SecurityGroup:
        """Lets nothing in or out until it is told to."""
        return ec2.SecurityGroup(
            self, name, vpc=self.vpc, description=description, allow_all_outbound=False
        )
