pytest_plugins = [
    "tests.projects",
    "tests.servers.ftp",
    "tests.servers.mariadb",
    "tests.servers.places",
    "tests.servers.postgresql",
    "tests.servers.sftp",
]
