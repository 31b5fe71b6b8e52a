"""The parts of --monitor-url: the request, its cookies, and the two ways to load a page."""
