"""An SSH server that knows no global request, and answers each with UNIMPLEMENTED.

It needs paramiko, so the Python of fakenos runs it. Its shell answers any line with how many logins
there have been.
"""

import socket
import sys
import threading

import paramiko


class Anyone(paramiko.ServerInterface):
    def check_auth_password(self, *_):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, *_):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_pty_request(self, *_):
        return True

    check_channel_shell_request = check_channel_pty_request


def serve(stream, key, login):
    transport = paramiko.Transport(stream)
    del transport._handler_table[paramiko.common.MSG_GLOBAL_REQUEST]
    transport.add_server_key(key)
    transport.start_server(server=Anyone())
    shell = transport.accept()
    shell.sendall("sw1#")
    for line in shell.makefile():
        shell.sendall(f"{line.strip()}\r\nlogin {login}\r\nsw1#")


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    host_key = paramiko.ECDSAKey.generate()
    for number in range(1, 100):
        threading.Thread(target=serve, args=[listener.accept()[0], host_key, number]).start()
