"""The parser of the FunQL notes: a stochastic grammar whose derivations fail when their form does not execute."""
