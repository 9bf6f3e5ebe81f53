"""moto on loopback. The keys and the endpoint are always explicit, so nothing asks AWS."""

import os
import sys
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import pytest

from tests.servers.base import HOST, PASSWORD, serve


@dataclass
class Bucket:
    """What `Place` is for other storage, but with no folder on disk."""

    client: object
    name: str
    options: dict
    folder = None

    def url(self, path=""):
        return f"s3://{self.name}/top/{quote(path, '/*?')}?{urlencode(self.options, quote_via=quote)}"

    def fill(self, tree):
        for name, text in tree.items():
            self.client.put_object(Bucket=self.name, Key=f"top/{name}", Body=text.encode())

    def read_bytes(self, name):
        return self.client.get_object(Bucket=self.name, Key=f"top/{name}")["Body"].read()

    def remove(self, name):
        self.client.delete_object(Bucket=self.name, Key=f"top/{name}")

    def names(self):
        listed = self.client.list_objects_v2(Bucket=self.name).get("Contents", ())
        keys = [each["Key"].removeprefix("top/") for each in listed if each["Key"] != "top/"]
        return [
            key for key in keys if not key.endswith("/") or sum(each.startswith(key) for each in keys) == 1
        ]

    def tree(self):
        return {name: self.read_bytes(name).decode() for name in self.names()}


class S3Server:
    def __init__(self, port):
        import boto3

        endpoint = f"http://{HOST}:{port}"
        self.options = {
            "endpoint": endpoint,
            "region": "us-east-1",
            "accessKey": "test",
            "secretKey": PASSWORD,
        }
        self.client = boto3.client(
            "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="test", aws_secret_access_key=PASSWORD
        )

    def new_bucket(self):
        name = f"bucket-{os.urandom(4).hex()}"
        self.client.create_bucket(Bucket=name)
        self.client.put_object(Bucket=name, Key="top/")
        return Bucket(self.client, name, self.options)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    def command(port):
        return [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("no_proxy", HOST)
        with serve(command, tmp_path_factory.mktemp("s3") / "moto.log", "Running on") as port:
            yield S3Server(port)
