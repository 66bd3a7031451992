"""The HTTP API: API Gateway events in, replies out, in Lambda and on one machine alike."""
