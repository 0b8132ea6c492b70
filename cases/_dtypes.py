"""The dtypes that most operators are tested in."""

FLOATS: tuple[str, ...] = ("float32", "float16", "bfloat16")
