"""SQL to FunQL, for making training data."""
