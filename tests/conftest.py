pytest_plugins = [
    "tests.browser.browsing",
    "tests.file_actions",
    "tests.projects",
    "tests.server.serving",
    "tests.servers.dask",
    "tests.servers.ftp",
    "tests.servers.http",
    "tests.servers.mariadb",
    "tests.servers.places",
    "tests.servers.postgresql",
    "tests.servers.s3",
    "tests.servers.sftp",
    "tests.servers.smtp",
]


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on test names, which generated keys and archives would break."""
    return argname if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 40) else None
