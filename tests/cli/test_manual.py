"""The man page and the shell completion agree with the program."""

import os
import re
import subprocess
import unittest

from trace_case import SOURCE, TraceCase


def complete(*words):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
    script += '_warpsim "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
    command = [
        "bash",
        "-c",
        script,
        "-",
        SOURCE / "packaging/completion.bash",
        os.environ["WS_PROGRAM"],
        *words,
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.split()


class Manual(TraceCase):
    def test_man_page(self):
        page = (SOURCE / "packaging/warpsim.1").read_text().replace("\\-", "-")
        commands = re.findall(r"(?m)^  (\w+)  ", self.succeed("--help"))
        section = page[page.index(".SH COMMANDS") : page.index(".SH OPTIONS")]
        self.assertCountEqual(re.findall(r'\.TP\n\.B[IR] "?(\w+)', section), commands)
        helps = "".join(self.succeed(command, "--help") for command in commands)
        self.assertLessEqual(*(set(re.findall(r"--[a-z][a-z-]*", text)) for text in (page, helps)))

    def test_completion(self):
        self.assertEqual(complete("sw"), ["sweep"])
        self.assertEqual(complete("gemm", "--til"), ["--tile"])
        self.assertEqual(complete("run", "--gpu", "h1"), ["h100"])
        self.assertEqual(complete("run", "--set", "l2.siz"), ["l2.size="])


if __name__ == "__main__":
    unittest.main()
