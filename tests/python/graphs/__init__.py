"""Seeded random ONNX graphs, for holding every pipeline to the answers of `reference`.

values    tensors with their numbers, the nodes between them, and the models that they make
graph     a graph that grows, and runs each new node on `reference`
steps     what it grows by, in families of operators
rounding  how far a right answer may lie from the reference's
cases     a graph under one pipeline, forward or backward
shrink    makes a failing case small, and prints it
"""
