"""The bytes behind a path or a URL."""

import sys
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.files.bundles import is_release_folder, packed

TIMEOUT_SECONDS = 30


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def fetch(location: str | Path) -> tuple[bytes, str]:
    """The bytes and the name of a file, given its path, its URL, or `-` for standard input.

    A release's folder comes as its ZIP.
    """
    try:
        if is_url(str(location)):
            return _download(str(location))
        if location == "-":
            return _bounded(sys.stdin.buffer.read(limits.MAX_FILE_BYTES + 1)), "standard input"
        return _read(Path(location).expanduser())
    except UserError as error:
        raise UserError(f"Cannot read {_without_secrets(str(location))}: {error}") from None


def _bounded(data: bytes) -> bytes:
    limits.check_file_size(len(data))
    return data


def _read(path: Path) -> tuple[bytes, str]:
    try:
        if is_release_folder(path):
            return packed(path), path.resolve().name
        limits.check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            return _bounded(file.read(limits.MAX_FILE_BYTES + 1)), path.name
    except FileNotFoundError:
        raise UserError("there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise UserError("it is a folder. Name a file in it.") from None
    except OSError as error:
        raise UserError(f"{error.strerror}.") from None


def _download(url: str) -> tuple[bytes, str]:
    import httpx

    data = bytearray()
    try:
        with httpx.stream(
            "GET",
            url,
            follow_redirects=True,
            timeout=TIMEOUT_SECONDS,
            headers={"Accept-Encoding": "identity"},
        ) as reply:
            if not reply.is_success:
                raise UserError(
                    f"the server answered {reply.status_code} {reply.reason_phrase}. "
                    "Check the address, or download the file and import that."
                )
            limits.check_file_size(int(reply.headers.get("Content-Length", 0)))
            # Raw, so that a gzipped body is unpacked under the same limit as a gzipped file.
            for chunk in reply.iter_raw():
                data += chunk
                limits.check_file_size(len(data))
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise UserError(f"the download failed ({error}). Check the address.") from None
    return bytes(data), unquote(PurePosixPath(urlsplit(url).path).name) or "the download"


def _without_secrets(location: str) -> str:
    """A URL's query and user part often hold a token."""
    if not is_url(location):
        return location
    scheme, _, rest = location.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"
