"""Joins the page's sources into a C header: embed.py PAGE.html STYLE.css SCRIPT.js... OUTPUT"""

import sys
from pathlib import Path


def array(name: str, text: str) -> str:
    return f"static const unsigned char {name}[] = {{{','.join(map(str, text.encode()))},0}};\n"


def main() -> None:
    page, style, *scripts = (Path(path).read_text(encoding="utf-8") for path in sys.argv[1:-1])
    head, tail = page.split("{{data}}")
    head = head.replace("{{style}}", style)
    tail = tail.replace("{{scripts}}", "\n".join(scripts))
    Path(sys.argv[-1]).write_text(array("page_head", head) + array("page_tail", tail), encoding="ascii")


if __name__ == "__main__":
    main()
