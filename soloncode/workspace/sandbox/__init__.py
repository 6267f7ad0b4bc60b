"""Has the kernel enforce the policy and the network rules, in the way that this system offers."""

import sys

if sys.platform == "linux":
    from soloncode.workspace.sandbox.linux import Sandbox, description, problem
else:
    from soloncode.workspace.sandbox.macos import Sandbox, description, problem

__all__ = ["Sandbox", "description", "problem"]
