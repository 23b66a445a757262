"""Results as callers see them: typed values, notes, traces, descriptions and HTML."""
