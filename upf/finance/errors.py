"""What `upf.finance` raises beyond the library's own errors."""

from upf.errors import Error


class DataUnavailableError(Error):
    """The data cannot be had just now. Data that is there but wrong is a `DataError` instead."""
