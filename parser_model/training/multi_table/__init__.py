"""Trains and fine-tunes `parser_model.neural`."""
