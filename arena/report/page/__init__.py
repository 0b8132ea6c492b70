"""The parts of the HTML page, which `html.write` inlines."""
