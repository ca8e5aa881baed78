"""The two places for a table, with what tests need to look at its files in either."""

import tempfile
import uuid
from pathlib import Path

from object_store import KEY, SECRET
from pyarrow import fs


class Folder:
    files = fs.LocalFileSystem()

    def __init__(self, folder):
        self.root = str(folder)

    def fetch(self, url):
        """A local folder with the files that lie under `url` now."""
        return Path(url)

    def remove(self, url):
        self.files.delete_file(url.removeprefix("s3://"))


class Bucket(Folder):
    def __init__(self, endpoint, scratch):
        self.name, self.scratch = uuid.uuid4().hex, scratch
        super().__init__(f"s3://{self.name}")
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
            allow_delayed_open=True,
        )
        self.files.create_dir(self.name)

    def fetch(self, url):
        prefix, copy = url.removeprefix("s3://"), Path(tempfile.mkdtemp(dir=self.scratch))
        for entry in self.files.get_file_info(fs.FileSelector(prefix, recursive=True)):
            if entry.is_file:
                path = copy / entry.path.removeprefix(f"{prefix}/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self.files.open_input_file(entry.path).read())
        return copy
