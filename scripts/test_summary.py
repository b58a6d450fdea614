"""Adds up JUnit reports: what passed, what failed, and what was skipped and why."""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def skip_reason(case: ElementTree.Element) -> str | None:
    """Why a test chose not to run, or None if it ran or could not be started."""
    skipped = case.find("skipped")
    if skipped is None:
        return "disabled" if case.get("status") == "disabled" else None
    message = skipped.get("message", "")
    if case.get("status") != "notrun":  # Only CTest writes a status.
        return message
    if not message.startswith("SKIP_"):
        return None
    reason = re.search(r": Skipped\n(?!\[)(.+)", case.findtext("system-out", ""))
    return reason[1] if reason else "no reason given"


def main(reports: list[Path]) -> int:
    passed = 0
    failed: list[str] = []
    skipped: Counter[str] = Counter()
    for report in reports:
        if not report.exists():
            failed.append(f"{report} was not written")
            continue
        for case in ElementTree.parse(report).iter("testcase"):
            if (reason := skip_reason(case)) is not None:
                skipped[reason] += 1
            elif any(child.tag in ("failure", "error", "skipped") for child in case):
                failed.append(case.get("name", ""))
            else:
                passed += 1

    print()
    for reason, count in skipped.most_common():
        print(f"skipped {count}: {reason}")
    for name in failed:
        print(f"FAILED: {name}")
    print(f"{passed} passed, {len(failed)} failed, {skipped.total()} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
