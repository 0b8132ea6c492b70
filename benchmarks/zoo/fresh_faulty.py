"""The second set of kernels with one planted fault each. The faults are model-written."""

import fresh_faulty_effects
import fresh_faulty_layouts
import fresh_faulty_shapes
import fresh_faulty_values

SUBJECTS = [
    *fresh_faulty_shapes.SUBJECTS,
    *fresh_faulty_layouts.SUBJECTS,
    *fresh_faulty_values.SUBJECTS,
    *fresh_faulty_effects.SUBJECTS,
]
