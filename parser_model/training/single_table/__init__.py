"""Trains and fine-tunes `parser_model.t5`."""
