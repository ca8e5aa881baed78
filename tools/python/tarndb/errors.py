"""What a failed statement raises."""


class TarnError(Exception):
    """`error_class` is for programs, such as "DIVIDE_BY_ZERO"; `message` says what and where."""

    def __init__(self, error_class: str, message: str) -> None:
        super().__init__(error_class, message)
        self.error_class = error_class
        self.message = message

    def __str__(self) -> str:
        return f"[{self.error_class}] {self.message}"

    def getCondition(self) -> str:
        return self.error_class


class Cancelled(TarnError):
    """The statement was cancelled or timed out, and committed nothing."""


class CommitConflict(TarnError):
    """Other writers won each retry. Nothing was committed."""


class CommitUnknown(TarnError):
    """The store did not say whether the commit happened."""
