"""Each module is one command that repeats a figure in docs/results.md."""

from sinterwise.threads import use_one_thread

use_one_thread()
