"""The AWS stack, in the CDK."""
