"""The shipped knowledge base (`*.yaml`), and the engine that runs it."""
