"""The parser of "Abductive Matching in Question Answering": rules parse, and a model predicts missing operands."""
