"""The bundled cases: one file per operator, named after it."""
