"""`@lw.jit`: an interpreter of Python's syntax trees that traces a kernel as it goes.

What is known while tracing is computed as Python would. Where a condition or a loop depends on the
device, both ways are traced, and each variable that they change gets a `Var`.

    kernel, parameters    launching, and one specialization for each kind of arguments
    source, scopes        a function's syntax tree, and its variables
    passes                drafts of the trace, which find out what its branches and loops need
    statements, loops, expressions, calls    the syntax
    arithmetic, subscripts, library          operators, [] and built-in functions on device values
    regions, state, merges                   device branches and loops, and the values they change

The native module knows this package by name, and asks it for the author's line.
"""
