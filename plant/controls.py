"""What an operator can move, and what each move does to the burn-through point."""

from sinterwise.plant.settings import Settings


class Controls(Settings):
    pass
