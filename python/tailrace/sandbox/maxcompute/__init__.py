"""A stand-in for MaxCompute: its metadata service, its tunnel and its Storage API."""

from tailrace.sandbox.maxcompute.faults import Faults
from tailrace.sandbox.maxcompute.messages import OPERATIONS, Request
from tailrace.sandbox.maxcompute.sandbox import MaxComputeSandbox
from tailrace.sandbox.maxcompute.switches import Switches

__all__ = ["OPERATIONS", "Faults", "MaxComputeSandbox", "Request", "Switches"]
