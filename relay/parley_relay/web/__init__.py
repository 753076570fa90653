"""The routes. They check and translate; the work is done elsewhere."""
