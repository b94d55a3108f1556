"""The labs' answers, the teacher's commands, and hand-written kernels in every command."""

import ast
import os
import random
import re
import subprocess
import sys
import tempfile
import unittest

from trace_case import PROGRAM, SOURCE, TraceCase

LABS = SOURCE / "docs/labs"
sys.path.insert(0, str(LABS / "answers"))

import course  # noqa: E402
import exercises  # noqa: E402
import lab  # noqa: E402
import sheet  # noqa: E402


def setUpModule():
    cache = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(cache.cleanup)
    os.environ |= {"WARPSIM": PROGRAM, "WARPSIM_CACHE": cache.name}


class Answers(TraceCase):
    def test_they_are_the_simulator_s(self):
        bench = lab.Bench(self.folder)
        for number, page in lab.PAGES.items():
            with self.subTest(page.name):
                answers = course.answer_page(number, bench)
                stored = (lab.ANSWERS / page.name).read_text()
                self.assertEqual(answers, stored, "docs/labs/answers/course.py update writes them again")
                self.assertEqual(*(re.findall(r"(?m)^\d+\. ", text) for text in (answers, page.read_text())))
                self.assertIn(f"({page.name})", (LABS / "README.md").read_text())

    def test_no_number_is_typed_in(self):
        tree = ast.parse((lab.ANSWERS / "solutions.py").read_text())
        returned = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return)]
        answers = [answer for value in returned if isinstance(value, ast.List) for answer in value.elts]
        self.assertGreater(len(answers), 3 * len(lab.PAGES))
        for answer in answers:
            for part in getattr(answer, "values", [answer]):
                if isinstance(part, ast.Constant):
                    self.assertNotRegex(part.value, r"\b\d")

    def test_the_plug_ins_to_complete_load(self):
        for name, key in (("groups", "sm.scheduler"), ("ahead", "l1.prefetcher")):
            plugin = self.folder / f"{name}.so"
            subprocess.run(
                ["cc", "-shared", "-fPIC", "-I", SOURCE, LABS / f"{name}.c", "-o", plugin], check=True
            )
            self.run_json(LABS / "phases.wsk", "--plugin", plugin, "--set", f"{key}={name}", gpu="toy")


class Sheets(TraceCase):
    def course(self, *arguments, status=0):
        command = [sys.executable, lab.ANSWERS / "course.py", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_a_class(self):
        self.course("sheets", "alice", "bob")
        self.assertIn("would be overwritten", self.course("sheets", "carol", "alice", status=1))
        answers = dict(re.findall(r"(?m)^(\d+\w) = (.*)", self.course("solve", "alice")))
        for student in ("alice", "bob"):
            path = self.folder / f"{student}.txt"
            path.write_text(
                re.sub(r"(?m)^(\d+\w) = ", lambda line: line[0] + answers[line[1]], path.read_text())
            )
        scores = re.findall(r"has (\d+) of 18 right", self.course("check", "alice.txt", "bob.txt"))
        self.assertEqual(scores[0], "18")
        self.assertLess(int(scores[1]), 6, "copied answers")
        self.write("carol.txt", (self.folder / "alice.txt").read_text())
        self.assertIn("same student", self.course("check", "--labs=3", "alice.txt", "carol.txt", status=1))
        self.assertIn("0 of 1 right", self.course("check", "--labs=3", "--seed=spring", "alice.txt"))

    def test_variants_differ(self):
        variants = [exercises.variant(f"student {i}") for i in range(40)]
        for label in variants[0]:
            self.assertGreater(len({variant[label].question for variant in variants}), 10, label)
        self.assertEqual({exercise.lab for exercise in variants[0].values()}, set(lab.PAGES))

    def test_numbers(self):
        for text in ("12500", "12,500", "12 500 Cycles", "12500.0cycle", "1.25e4"):
            self.assertEqual(sheet.read_number(text, "cycles"), 12500, text)
        for text in ("12.500", "12,5", "12500 us", "12k", "nan", "-1", "1 or 2"):
            self.assertIsNone(sheet.read_number(text, "cycles"), text)

    def test_as_people_save_it(self):
        text = "My homework\r\nStudent: Zoë\r\n\r\n 3A\u00a0=\t7  # I think\r\n"
        entries = sheet.read_sheet(self.write("a.txt", text.encode("utf-8-sig")), {"3a"})
        self.assertEqual(entries, {"student": sheet.Entry(2, "Zoë"), "3a": sheet.Entry(4, "7")})
        for message, content in {
            "save it as UTF-8": text.encode("utf-16"),
            ":2: the name is not UTF-8": text.encode("cp1252"),
            ":5: 3a is on line 4 too": text + "3a = 8",
            ":5: there is no exercise 3b": text + "3b = 8",
            "no line `student": "3a = 8",
        }.items():
            with self.subTest(message), self.assertRaisesRegex(lab.CourseError, message):
                sheet.read_sheet(self.write("a.txt", content), {"3a"})

    def test_damaged_sheets_are_read_or_refused(self):
        generator, tasks = random.Random(1), exercises.variant("")
        sound = (
            re.sub(r"(?m)^#.*\n", "", sheet.blank_sheet("al", tasks))
            .replace("= \n", "= 1,200.5e1\n")
            .encode()
        )
        for _ in range(int(os.environ.get("WS_SHEET_MUTATIONS", 500))):
            damaged = bytearray(sound)
            for _ in range(generator.randrange(1, 6)):
                at = generator.randrange(len(damaged))
                damaged[at : at + generator.randrange(3)] = generator.choice(
                    [
                        generator.randbytes(1),
                        generator.choice("0,.e=\n ²٣").encode() * generator.randrange(400),
                    ]
                )
            try:
                entries = sheet.read_sheet(self.write("a.txt", bytes(damaged)), tasks)
            except lab.CourseError as fault:
                self.assertIn("a.txt", str(fault))
                continue
            for entry in entries.values():
                self.assertGreaterEqual(sheet.read_number(entry.text, "cycles") or 0, 0)


class WrittenKernels(TraceCase):
    def test_convert_keeps_the_timing(self):
        kernel = f"{LABS}/pipeline.wsk:stages=3"
        self.succeed("convert", kernel, "-o", self.folder / "k.wst")
        cycles = [
            re.search(r"Cycles.*", self.succeed("run", "--gpu", "toy", path))[0]
            for path in (kernel, self.folder / "k.wst")
        ]
        self.assertEqual(cycles[0], cycles[1])
        self.succeed("convert", kernel, "--to", "accelsim", "-o", self.folder / "text")
        for path in (kernel, self.folder / "text"):
            self.assertIn("pipeline", self.succeed("info", path))

    def test_sweeps_notice_settings_and_edits(self):
        kernel = self.folder / "k.wsk"
        for factor in (1, 3):
            kernel.write_text(f"n = 2\nrepeat {factor} * n\nNOP\nend\n")
            options = [
                "--gpu",
                "toy",
                "--cache-dir",
                self.folder,
                "--columns",
                "warp_instructions",
                "--format",
                "csv",
            ]
            counts = self.succeed("sweep", kernel, f"{kernel}:n=5", *options).split()
            self.assertEqual(counts, ["warp_instructions", str(2 * factor), str(5 * factor)])
        self.refuse(
            2, "nearest is 'cycles'", "sweep", "--gpu", "toy", kernel, "--no-cache", "--columns", "cycle"
        )

    def test_the_manual_s_example_runs(self):
        example = re.search(r"```\n(.*?)```", (SOURCE / "docs/kernels.md").read_text(), re.DOTALL)[1]
        (self.folder / "sum.wsk").write_text(example)
        self.assertIn("8 CTAs of 128 threads", self.succeed("run", "--gpu", "toy", self.folder / "sum.wsk"))


if __name__ == "__main__":
    unittest.main()
