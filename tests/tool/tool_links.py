"""scripts/check_links.py, on pages with links of each kind."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/check_links.py"
OTHER = "# AMD's `wmma`, and more\n\n## Use\n\n## Use\n\n```sh\n# a comment\n```\n"


def check(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "other.md").write_text(OTHER)
        Path(folder, "page.md").write_text(f"# Top\n\n{text}\n")
        done = subprocess.run(
            [sys.executable, SCRIPT, Path(folder, "page.md")], capture_output=True, text=True
        )
    return done.returncode, done.stderr


class Links(unittest.TestCase):
    def test_good_links_pass(self):
        text = (
            "[a](#top) [b](other.md) [c](other.md#amds-wmma-and-more) [d](other.md#use-1)\n"
            "[e](https://example.org/absent) `f[0](absent)`\n```c\ng[0](absent);\n```"
        )
        self.assertEqual(check(text), (0, ""))

    def test_a_missing_file_is_named_with_its_line(self):
        for link in "[a](absent.md)", "![a](absent.md)", "[a]: absent.md":
            status, message = check(link)
            self.assertEqual(status, 1)
            self.assertIn("page.md:3: absent.md: there is no such file", message)

    def test_a_missing_heading_is_named(self):
        for target in "#use", "other.md#use-2", "other.md#a-comment":
            status, message = check(f"[a]({target})")
            self.assertEqual(status, 1)
            self.assertIn(f"{target}: there is no such heading", message)


if __name__ == "__main__":
    unittest.main()
