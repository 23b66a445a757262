"""The command line, the page, reports and the MCP server: thin layers over `funql` and `parser_model`."""
