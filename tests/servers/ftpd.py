"""The FTP server process: ftpd.py KIND FOLDER PASSWORD PORT."""

import errno
import os
import socket
import sys

from OpenSSL import SSL
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import DTPHandler, FTPHandler, TLS_DTPHandler, TLS_FTPHandler
from pyftpdlib.servers import FTPServer


class Faulty:
    """Breaks each transfer part of the way, in the manner that the file FOLDER/fault names."""

    def _breaks(self):
        if self.get_transmitted_bytes() < 100_000 or not os.path.exists(f"{folder}/fault"):
            return False
        with open(f"{folder}/fault") as file:
            fault = file.read()
        if fault == "freeze":
            self.del_channel()
            frozen.append(self.socket.dup() if type(self.socket) is socket.socket else self.socket)
        elif fault == "cut":
            self.cmd_channel.close()
        else:
            # A firewall can end the data connection without the server noticing.
            self._resp = ({"full": f"552 {os.strerror(errno.ENOSPC)}.", "short": "226 Done."}[fault], print)
            self.close()
        return True

    def use_sendfile(self):
        return False

    def initiate_send(self):
        if not self._breaks():
            super().initiate_send()

    def handle_read_event(self):
        if not self._breaks():
            super().handle_read_event()


class Data(Faulty, DTPHandler):
    pass


frozen = []
FTPHandler.dtp_handler = Data


class Basic(FTPHandler):
    """Like vsftpd or IIS: no machine-readable listings, and no rename over a file."""

    proto_cmds = {name: spec for name, spec in FTPHandler.proto_cmds.items() if name not in ("MLST", "MLSD")}

    def ftp_RNTO(self, path):
        if os.path.exists(path):
            return self.respond("550 Cannot create a file when that file already exists.")
        return super().ftp_RNTO(path)


class Hungry(FTPHandler):
    """Takes each upload away at once."""

    def respond(self, reply, *arguments, **options):
        for name in os.listdir(f"{folder}/root") if reply.startswith("226") else ():
            os.rename(f"{folder}/root/{name}", f"{folder}/{name}")
        super().respond(reply, *arguments, **options)


class Busy(FTPHandler):
    """Admits two sessions."""

    def handle(self):
        if sum(isinstance(each, Busy) for each in self.ioloop.socket_map.values()) > 2:
            return self.handle_max_cons_per_ip()
        return super().handle()


class ResumedData(Faulty, TLS_DTPHandler):
    def handle_ssl_established(self):
        if not SSL._lib.SSL_session_reused(self.socket._ssl):
            self._resp = ("522 TLS session reuse required.", print)
            self.close()


class Explicit(TLS_FTPHandler):
    """Demands TLS on both connections, and that the data connection resumes the session."""

    dtp_handler = ResumedData
    tls_control_required = tls_data_required = True


class Implicit(Explicit):
    def handle(self):
        self.secure_connection(self.ssl_context)

    def handle_ssl_established(self):
        super().handle()


HANDLERS = {
    "plain": FTPHandler,
    "basic": Basic,
    "hungry": Hungry,
    "busy": Busy,
    "explicit": Explicit,
    "implicit": Implicit,
}

if __name__ == "__main__":
    kind, folder, password, port = sys.argv[1:]
    handler = HANDLERS[kind]
    handler.authorizer = DummyAuthorizer()
    handler.authorizer.add_user("partner", password, f"{folder}/root", perm="elradfmwMT")
    handler.auth_failed_timeout = 0.01
    handler.certfile, handler.keyfile = f"{folder}/certificate.pem", f"{folder}/key.pem"
    server = FTPServer(("127.0.0.1", int(port)), handler)
    print("listening", flush=True)
    server.serve_forever()
