"""The use cases, as plain functions that the API, the command line and the Lambdas call."""
