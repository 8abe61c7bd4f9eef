"""The coding loop: scan, fix, verify, and publish a draft."""

from issuelens.application.roles.fix.job import FixJob, carry_out, fix_enabled, fix_grant
from issuelens.application.roles.fix.scan import ScanJob, scan_grant

__all__ = ["FixJob", "ScanJob", "carry_out", "fix_enabled", "fix_grant", "scan_grant"]
