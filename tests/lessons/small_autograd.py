"""A student's own autograd, which answers any homework. Tests paste it into homework.py."""

import numpy as np

# For each operation, the derivative of its result y by each of its arguments.
DERIVATIVES = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -y / b),
    "power": lambda y, a, b: (b * a ** (b - 1), 0),
    "negative": lambda y, a: (-1,),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "sqrt": lambda y, a: (0.5 / y,),
    "tanh": lambda y, a: (1 - y**2,),
    "cosh": lambda y, a: (np.sinh(a),),
    "arctan": lambda y, a: (1 / (1 + a**2),),
}


class Node(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, value, tape, backward=None):
        self.value, self.tape, self.backward = value, tape, backward
        self.gradient = np.zeros_like(value)
        tape.append(self)

    def add(self, gradient):
        stretched = tuple(axis for axis, size in enumerate(self.value.shape) if size == 1)
        self.gradient += gradient.sum(axis=stretched, keepdims=True)

    def __array_ufunc__(self, operation, method, *arguments):
        values = [getattr(x, "value", x) for x in arguments]
        y = operation(*values)

        def backward(d_y):
            for x, slope in zip(
                arguments, DERIVATIVES[operation.__name__](y, *values), strict=True
            ):
                if isinstance(x, Node):
                    x.add(d_y * slope)

        return Node(y, self.tape, backward)

    def __getitem__(self, new_axes):
        return Node(
            self.value[new_axes], self.tape, lambda d: self.add(d.reshape(self.value.shape))
        )

    def sum(self, axis, keepdims=False):
        def backward(d_y):
            self.add(d_y if keepdims else np.expand_dims(d_y, axis))

        return Node(self.value.sum(axis, keepdims=keepdims), self.tape, backward)


def gradients_of(forward, upstream, inputs):
    tape = []
    nodes = [Node(x, tape) for x in inputs]
    forward(*nodes).add(upstream)
    for node in reversed(tape[len(nodes) :]):
        node.backward(node.gradient)
    return [node.gradient for node in nodes[:3]]
