"""A report as JUnit XML: a test for each case, which fails if any of its runs did."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from deskhand.devtools.evals.report import Report

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_junit(report: Report) -> str:
    failed = sum(bool(case.failures) for case in report.cases)
    suites = Element("testsuites")
    suite = SubElement(
        suites,
        "testsuite",
        name="deskhand eval",
        tests=str(len(report.cases)),
        failures=str(failed),
        errors="0",
        time=f"{sum(case.ms for case in report.cases) / 1000:.3f}",
    )
    for case in report.cases:
        file, _, line = case.place.rpartition(":")
        test = SubElement(
            suite,
            "testcase",
            name=case.name,
            classname=file,
            file=file,
            line=line,
            time=f"{case.ms / 1000:.3f}",
        )
        if case.failures:
            first = case.failures[0]
            failure = SubElement(test, "failure", type=first.layer, message=f"{first.layer}: {first.why}")
            failure.text = "\n".join(
                [
                    f"{case.passed} of {case.of} passed.",
                    *(f"{each.layer}: {each.why}" for each in case.failures),
                ]
            )
    indent(suites)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, "unicode")}\n')
