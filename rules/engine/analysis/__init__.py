"""The expert's tools: prove, test, explain and compare rules. Nothing here runs in a server."""
