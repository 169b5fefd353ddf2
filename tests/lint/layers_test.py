#!/usr/bin/env python3
"""scripts/layers on a small tree, into which each test puts one fault."""
import subprocess
import tempfile
import unittest
from pathlib import Path

LAYERS = Path(__file__).resolve().parents[2] / "scripts/layers"


class Layers(unittest.TestCase):
    def setUp(self):
        self.src = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.stage("base", "fmt::fmt")
        self.stage("artifact", "sonde_base")
        self.stage("sema", "sonde_artifact")
        self.stage("runtime", "sonde_artifact\n  Threads::Threads")
        self.write("runtime/load/a.cpp", '#include <vector>\n#include "base/base.h"\n#include "runtime/runtime.h"\n')
        self.write("cli/main.cpp", '#include "runtime/runtime.h"\n#include "sema/sema.h"\n')

    def write(self, name, text=""):
        (self.src / name).parent.mkdir(parents=True, exist_ok=True)
        (self.src / name).write_text(text)

    def stage(self, name, dependencies):
        self.write(f"{name}/CMakeLists.txt", f"sonde_stage({name} {dependencies})\n")
        self.write(f"{name}/{name}.h")

    def lint(self):
        done = subprocess.run([LAYERS, self.src], capture_output=True, text=True)
        return done.returncode, done.stderr

    def assert_fault(self, text):
        status, messages = self.lint()
        self.assertEqual(status, 1)
        self.assertIn(text, messages)

    def test_includes_down_the_layers_pass(self):
        self.assertEqual(self.lint(), (0, ""))

    def test_an_include_of_a_higher_layer_fails(self):
        self.write("base/text.h", '#pragma once\n#include "artifact/artifact.h"\n')
        self.assert_fault("src/base/text.h:2: base may not include artifact/artifact.h")

    def test_the_runtime_may_not_include_the_compiler_by_any_spelling(self):
        for line in ['#include "sema/sema.h"', "#include <sema/sema.h>", '# include "../../sema/sema.h"',
                     '#include "base/../sema/sema.h"']:
            with self.subTest(line):
                self.write("runtime/load/a.cpp", line)
                self.assert_fault("src/runtime/load/a.cpp:1: runtime may not include")

    def test_nothing_may_include_cli(self):
        self.write("runtime/b.cpp", '#include "cli/tool.h"\n')
        self.assert_fault("runtime may not include cli/tool.h")

    def test_the_build_may_not_join_the_runtime_to_the_compiler(self):
        self.stage("runtime", "sonde_sema")
        self.assert_fault("runtime depends on sema")

    def test_the_build_may_not_have_a_cycle(self):
        self.stage("base", "sonde_artifact")
        self.assert_fault("base depends on itself")

    def test_a_folder_may_have_35_files_and_no_more(self):
        for number in range(34):
            self.write(f"runtime/load/{number}.h")
        self.assertEqual(self.lint(), (0, ""))
        self.write("runtime/load/last.h")
        self.assert_fault("src/runtime/load: 36 files")


if __name__ == "__main__":
    unittest.main()
