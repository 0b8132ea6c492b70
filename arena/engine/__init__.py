"""The one engine: a case makes trials, a place runs the kernel on them, the results are judged."""
