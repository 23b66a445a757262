"""A question opens no network socket and writes no file, through any interface. strace sees native code too."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT
from engines import report_missing

TABLE, QUESTION = str(ROOT / "examples/olympics.csv"), "In which year did Greece last host?"
ASK_IN_PYTHON = f"import parser_model; print(parser_model.ask({TABLE!r}, {QUESTION!r}).texts)"
ASK_THE_SERVER = f"""
import re, signal, subprocess, sys, httpx
command = [*sys.argv[1:], "serve", {TABLE!r}, "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as server:
    url, token = re.search(r"(http://[\\d.:]+)/.token=(\\S+)", server.stdout.readline()).groups()
    with httpx.Client(base_url=url, params={{"token": token}}, trust_env=False, timeout=120) as client:
        table_id = client.get("/api/start").json()["table"]["id"]
        print(client.post(f"/api/tables/{{table_id}}/ask", json={{"question": {QUESTION!r}}}).json()["answer"])
    import os; os.killpg(server.pid, signal.SIGINT)
"""
WRITE_CALL = re.compile(r"O_CREAT|O_WRONLY|O_RDWR|\b(?:mkdir|rename|link|symlink|mknod)\w*\(")
COMMANDS = {
    "ask": ["-m", "funql_app", "ask", TABLE, QUESTION],
    "ask one model": ["-m", "funql_app", "ask", TABLE, QUESTION, "--model", str(ROOT / "parser_model/neural/weights")],
    "shell": ["-m", "funql_app", "shell", TABLE],
    "python": ["-c", ASK_IN_PYTHON],
    "serve": ["-m", "funql_app"],
}


@pytest.mark.parametrize("interface", COMMANDS)
def test_a_question_opens_no_socket_and_writes_no_file(interface, tmp_path):
    strace = shutil.which("strace") or report_missing("strace is not installed")
    (home := tmp_path / "home").mkdir()
    log_path = tmp_path / "calls.log"
    command = [strace, "-f", "--seccomp-bpf", "-e", "trace=%file,connect,socket,sendto", "-o", log_path, sys.executable]
    command = [sys.executable, "-c", ASK_THE_SERVER] * (interface == "serve") + command + COMMANDS[interface]
    environment = {"HOME": home, "TMPDIR": home, "PATH": os.environ["PATH"], "PYTHONDONTWRITEBYTECODE": "1"}
    process = subprocess.run(command, input=QUESTION, env=environment, cwd=home, capture_output=True, text=True)
    assert "2004" in process.stdout, process.stderr
    calls = log_path.read_text().splitlines()
    assert any("encoder.onnx" in call for call in calls)
    assert [call for call in calls if WRITE_CALL.search(call) and '"/dev/' not in call] == []
    # The server has its listening socket, on which it only accepts.
    network_call = r"\bconnect\(|sendto\(.*AF_INET" if interface == "serve" else r"\b(?:connect|socket)\("
    assert [call for call in calls if re.search(network_call, call)] == []
    assert list(home.iterdir()) == []
