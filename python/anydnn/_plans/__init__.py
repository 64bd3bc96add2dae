"""Each planner works out its result's shape, and creates a primitive. The library checks the rest.

A primitive's arguments are listed in the order in which its function passes the arrays.
"""
