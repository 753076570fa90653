"""Everything that knows how Discord looks and behaves."""
