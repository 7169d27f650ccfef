"""Node-RED doing the flow workload: a function node a page, kept-alive connections, no storage."""

import http.client
import json
import os
from pathlib import Path
from typing import Any

from support.processes import Server

HERE = Path(__file__).parent


def flow_nodes(api_url: str) -> list[dict[str, Any]]:
    request = {"type": "http request", "ret": "obj", "persist": True}
    nodes: dict[str, dict[str, Any]] = {
        "start": {"type": "inject", "props": [{"p": "page", "v": "0", "vt": "num"}]},
        "get": {**request, "method": "GET", "url": api_url + "/trades?page_no={{{page}}}"},
        "map": {"type": "function", "outputs": 2, "func": (HERE / "node_red_page.js").read_text()},
        "post": {**request, "method": "POST", "url": api_url + "/batchSave"},
    }
    wires = {"start": [["get"]], "get": [["map"]], "map": [["get"], ["post"]], "post": [[]]}
    return [
        {"id": "tab", "type": "tab"},
        *(
            {"id": name, "z": "tab", "x": 0, "y": 0, "wires": wires[name], **node}
            for name, node in nodes.items()
        ),
    ]


class NodeRed(Server):
    def __init__(self, folder: Path, api_url: str) -> None:
        super().__init__(folder)
        settings = {
            "uiHost": "127.0.0.1",
            "uiPort": self.port,
            "flowFile": "flows.json",
            "disableEditor": True,
            "telemetry": {"enabled": False, "updateNotification": False},
            "externalModules": {"autoInstall": False, "palette": {"allowInstall": False}},
        }
        (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)};")
        (folder / "flows.json").write_text(json.dumps(flow_nodes(api_url)))

    def start(self) -> None:
        command = ["node", str(HERE / "node_modules/node-red/red.js"), "--no-telemetry"]
        self._launch(
            [
                *command,
                "--userDir",
                str(self.folder),
                "--settings",
                str(self.folder / "settings.js"),
            ],
            lambda: "Started flows" in self.log.read_text(),
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder)},
        )

    def trigger(self) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", "/inject/start")
        connection.getresponse()
        connection.close()
