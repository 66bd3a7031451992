"""The wiring for AWS: RDS, S3, SQS and Secrets Manager."""
