"""Random schemas and values, over so few names and constants that they often meet."""

from tests.tools.samples import array, record, ref

KEYS = ("a", "b", "cD")
SCALARS = (0, 1, 2.0, 2.5, True, None, "", "x", "1", "true", "null", '["x"]', '{"a": 1}', "[1")
TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")


def random_value(rng, depth=2):
    roll = rng.random()
    if not depth or roll < 0.5:
        return rng.choice(SCALARS)
    if roll < 0.7:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    keys = rng.sample([*KEYS, "c_d"], rng.randrange(3))
    return {key: random_value(rng, depth - 1) for key in keys}


def random_schema(rng):
    shared = record(a=_subschema(rng, 1), b=array(ref("shared")))
    return {**record(["a"], a=_subschema(rng, 3)), "$defs": {"shared": shared}}


def _subschema(rng, depth):
    def inner():
        return _subschema(rng, depth - 1)

    def holder():
        keys = rng.sample(KEYS, 2)
        return record(keys[: rng.randrange(2)], **{key: inner() for key in keys})

    leaves = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": rng.sample(SCALARS, 4)},
        lambda: rng.choice([{"minimum": 1}, {"minLength": 1}, {"uniqueItems": True}, True, False]),
        lambda: ref("shared"),
    ]
    branches = [
        holder,
        lambda: {**holder(), "additionalProperties": inner()},
        lambda: {**holder(), "patternProperties": {"^c": inner()}},
        lambda: {**holder(), "oneOf": [holder(), holder()]},
        lambda: {**holder(), "anyOf": [holder(), inner()], "unevaluatedProperties": inner()},
        lambda: {"allOf": [holder(), inner()], "unevaluatedProperties": False},
        lambda: array(inner()),
        lambda: {**array(inner()), "prefixItems": [inner()]},
        lambda: {rng.choice(["anyOf", "oneOf", "allOf"]): [inner(), inner()]},
        lambda: {"anyOf": [inner(), inner()]},
        lambda: {"not": inner()},
        lambda: {"if": inner(), "then": inner()},
    ]
    return rng.choice(leaves + branches if depth else leaves)()
