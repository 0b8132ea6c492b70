"""How hard Arena looks. Nothing here depends on time, so a seed gives the same trials anywhere."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Effort:
    rounds: int  # of the whole plan, each with other random choices
    trials: int | None  # a sample of the plan, with every kind in it
    longest: int  # axis
    memory: int  # bytes that the baseline may use in one trial
    steps: int  # lines of Python that it may run in one
    total: float  # of all trials, where one at the limit counts 1
    calls: int  # on a declared point

    def simulated(self) -> "Effort":
        """For a place whose every call takes milliseconds."""
        return replace(
            self,
            rounds=1,
            trials=(self.trials or 240 * self.rounds) // 4,
            longest=min(self.longest, 1100 if self.rounds == 1 else 4200),
            memory=self.memory // 16,
            total=self.total / 4,
            calls=3,
        )


EFFORTS = {
    "quick": Effort(1, 32, 4200, 2**20, 1000, 6, 8),
    "default": Effort(1, None, 2**17, 2**23, 2000, 30, 8),
    "thorough": Effort(4, None, 2**21, 2**27, 20000, 100, 32),
}
