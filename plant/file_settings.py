"""What a plant must declare about its files, because it cannot be told from them."""

from sinterwise.plant.settings import Settings


class FileSettings(Settings):
    encoding: str = "utf-8"
