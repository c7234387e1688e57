"""The gRPC API, generated from `sinter.proto`."""
