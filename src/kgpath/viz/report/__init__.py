"""A run as one HTML file that loads nothing from elsewhere and runs no script."""

from kgpath.viz.report.writing import report_path, write_report

__all__ = ["report_path", "write_report"]
