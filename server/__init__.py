"""The gRPC service, its access control and its metrics."""
