"""The entry point. This module imports nothing at the top, so that start-up is set up first."""


def main() -> None:
    import gc
    import sys

    gc.set_threshold(500_000)  # imports make many objects and no garbage
    from soloncode.cli.boundary import guard_process, leave, report

    try:
        guard_process()
        from soloncode.cli.dispatch import dispatch

        code = dispatch(sys.argv[1:])
    except BaseException as error:
        code = report(error)
    leave(code)
