pytest_plugins = [
    "tests.servers.ftp",
    "tests.servers.places",
    "tests.servers.sftp",
]
