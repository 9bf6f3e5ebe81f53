pytest_plugins = [
    "tests.file_actions",
    "tests.projects",
    "tests.servers.ftp",
    "tests.servers.http",
    "tests.servers.mariadb",
    "tests.servers.places",
    "tests.servers.postgresql",
    "tests.servers.sftp",
    "tests.servers.smtp",
]
