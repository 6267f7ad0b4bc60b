"""Tiny projects, as file name -> text. Each has one bug, `a - b` for `a + b`, and `fixed` takes it out.

Their tests add a character to the file $RUNS, so that a case can say how often they may run.
"""

from case import bash

# It changes the file's size, since Python trusts its bytecode if size and second are the same.
FIX = bash(
    "grep -rl 'a - b' --exclude-dir=.git --exclude-dir=target . | xargs perl -pi -e 's/a - b/a + b + 0/'"
)


def fixed(files):
    return {name: text.replace("a - b", "a + b") for name, text in files.items()}


def without(files, name):
    return {other: text for other, text in files.items() if other != name}


PYTEST = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": """\
import os

from calc import add


def test_zero():
    assert add(1, 0) == 1


def test_add():
    open(os.environ["RUNS"], "a").write("x")
    assert add(2, 3) == 5
""",
    "test_other.py": "def test_other():\n    assert True\n",
}

UNITTEST = {
    "calc.py": PYTEST["calc.py"],
    "test_calc.py": """\
import os
import unittest

from calc import add


class Calc(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(1, 0), 1)

    def test_add(self):
        with open(os.environ["RUNS"], "a") as runs:
            runs.write("x")
        self.assertEqual(add(2, 3), 5)
""",
}

NODE = {
    "package.json": '{"scripts": {"test": "node --test"}}\n',
    "calc.js": "exports.add = (a, b) => a - b;\n",
    "calc.test.js": """\
const assert = require("node:assert");
const test = require("node:test");
const { add } = require("./calc");

require("node:fs").appendFileSync(process.env.RUNS, "x");
test("zero", () => assert.equal(add(1, 0), 1));
test("add", () => assert.equal(add(2, 3), 5));
""",
}

CARGO = {
    ".gitignore": "/target\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """\
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 3), 5);
    }
}
""",
}

MAKE = {
    "Makefile": "sum.o: sum.c\n\ntest: sum.o\n\t$(CC) -o check check.c sum.o\n\t./check\n",
    "sum.c": "int add(int a, int b) { return a - b; }\n",
    "check.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
}

# bin/mvn prints what Maven prints, without a JVM or a download.
MAVEN = {
    "pom.xml": "<project/>\n",
    "src/main/java/Calc.java": "class Calc { int add(int a, int b) { return a - b; } }\n",
    "bin/mvn": """\
#!/bin/sh
case "$*" in
*-DskipTests*) echo '[INFO] Tests are skipped.' ;;
*-Dtest=Nothing*) echo '[INFO] No tests to run.' ;;
*)
    if grep -qF 'a + b' src/main/java/Calc.java; then
        echo '[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0'
    else
        echo '[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0'
        case "$*" in *failure.ignore*) ;; *) echo '[INFO] BUILD FAILURE'; exit 1 ;; esac
    fi
esac
echo '[INFO] BUILD SUCCESS'
""",
    ".soloncode/commands/mvn.md": "Run the test suite.\n\n1. `mvn test -Dtest=$ARGUMENTS`\n2. Summarize.\n",
}

SCRIPT = {
    "calc.sh": "a=$1 b=$2\necho $((a - b))\n",
    "check.sh": 'printf x >> "$RUNS"\n[ "$(sh calc.sh 2 3)" = 5 ]\n',
}

# A runner whose name and output tell nothing.
UNKNOWN = {"calc.sh": SCRIPT["calc.sh"], "qa": f"#!/bin/sh\n{SCRIPT['check.sh']}"}

NOTES = {"notes.txt": "one\n", "other.txt": "one\n", ".gitignore": ".env\n", ".env": "COLOUR=blue\n"}
STAGED = {"notes.txt": "two\n"}
