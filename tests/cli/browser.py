"""Drives Chromium through its DevTools protocol, over a pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import time

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --remote-debugging-pipe"""
KEY_CODES = {"Enter": 13, "Tab": 9}
PATIENCE = 120


class Browser:
    def __init__(self, folder):
        self.downloads = folder / "downloads"
        flags = [*FLAGS.split(), f"--user-data-dir={folder / 'profile'}"] + ["--no-sandbox"] * (
            os.geteuid() == 0
        )
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", PROGRAM, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        self.call(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            downloadPath=str(self.downloads),
            eventsEnabled=True,
        )
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=PATIENCE)

    def receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            more = ready and self.process.stdout.read(1 << 20)
            assert more, "the browser has stopped answering"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(message)
        assert message.get("method") != "Runtime.exceptionThrown", message
        return message

    def call(self, method, **parameters):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def wait_for(self, method, **parameters):
        while True:
            message = self.events.pop(0) if self.events else self.receive()
            if message.get("method") == method and parameters.items() <= message["params"].items():
                return message["params"]

    def open(self, address, width=1240, dark=False):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=900,
            deviceScaleFactor=1,
            mobile=width < 500,
        )
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}],
        )
        # Going only to another fragment would not load the page anew.
        for each in ("about:blank", address):
            self.events.clear()
            self.call("Page.navigate", url=each)
            self.wait_for("Page.loadEventFired")

    def ask(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True, userGesture=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def address_with(self, part):
        deadline = time.monotonic() + PATIENCE
        while part not in (address := self.ask("location.href")):
            assert time.monotonic() < deadline, address
            time.sleep(0.05)
        return address

    def press(self, key):
        codes = {"windowsVirtualKeyCode": KEY_CODES.get(key, 0), "text": "\r" * (key == "Enter")}
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, **codes)

    def mouse(self, kind, element, **more):
        """Sends an event at the middle of the element that a JavaScript expression gives."""
        x, y = self.ask(f"""(async (node) => {{
            node.scrollIntoView({{block: "center"}});
            await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
            const place = node.getClientRects()[0];
            return [place.x + place.width / 2, place.y + place.height / 2]; }})({element})""")
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)
        self.ask("new Promise((done) => requestAnimationFrame(done))")

    def download(self, button):
        self.ask(f"{button}.click()")
        saved = self.downloads / self.wait_for("Browser.downloadProgress", state="completed")["guid"]
        return saved.rename(saved.with_suffix(".svg"))

    def screenshot(self, top=0, height=None):
        width, whole = self.ask("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": min(height or whole, whole - top), "scale": 1}
        return base64.b64decode(
            self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"]
        )
