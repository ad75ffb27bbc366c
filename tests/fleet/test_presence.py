"""The events that tell of a device going down and coming back."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness.host import Host


class Eapi(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.is_up.is_set():
            results = [{}] * len(asked["params"]["cmds"])
            body = json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": results}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("kind", [{"proxytype": "pyeapi"}, {"proxytype": "napalm", "os": "eos"}])
def test_each_change_fires_one_event_with_no_job_sent(master, tmp_path, kind):
    name = f"presence-{kind['proxytype']}"
    with ThreadingHTTPServer(("127.0.0.1", 0), Eapi) as switch:
        switch.is_up = threading.Event()
        switch.is_up.set()
        threading.Thread(target=switch.serve_forever, daemon=True).start()
        address = {"host": "127.0.0.1", "port": switch.server_port, "transport": "http"}
        master.set_pillar(name, {"proxy": kind | address | {"username": "u", "password": "s3cr3t"}})
        config = {"proxy_keep_alive_interval": 0.02, "proxy_retry_max": 1}
        since = master.mark()
        with Host(tmp_path, "--proxyid", name, master=master, config=config):
            master.wait_event(f"salt/minion/{name}/start", since)
            switch.is_up.clear()
            down = master.wait_event(f"proxyhost/device/{name}/down", since)
            switch.is_up.set()
            up = master.wait_event(f"proxyhost/device/{name}/up", since)
        switch.shutdown()
    assert up["data"] == {"id": name, "proxytype": kind["proxytype"]}
    assert "127.0.0.1" in down["data"]["cause"]
    assert master.events(f"proxyhost/device/{name}/*", since) == [down, up]
