"""The `funql` command, which only wraps the libraries."""
